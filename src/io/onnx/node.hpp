#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/onnx/builder.hpp"
#include "io/onnx/file.hpp"
#include "io/onnx/types.hpp"

namespace cnn::importer {

/// One node with its inputs known: what an operator is given.
struct Node {
  const NodeRecord& record;
  std::vector<std::optional<Value>> inputs;
  Builder& builder;
  int opset = 0;
  bool in_halves = false;  ///< The file's convolutions or products have 16-bit weights.

  [[nodiscard]] bool has(int index) const { return index < std::ssize(inputs) && inputs[index]; }
  [[nodiscard]] const Value& input(int index) const;
  /// An input that must not depend on the image, and one that must.
  [[nodiscard]] const Value& constant(int index) const;
  [[nodiscard]] const Value& variable(int index) const;
  [[nodiscard]] double scalar(int index, double usual) const;

  /// Null if the attribute is absent or holds no numbers.
  [[nodiscard]] const Value* attribute(const std::string& name) const;
  [[nodiscard]] double real(const std::string& name, double usual) const;
  [[nodiscard]] int integer(const std::string& name, int usual) const;
  [[nodiscard]] std::string text(const std::string& name, std::string_view usual) const;
  /// A list that is an attribute in early opsets and input `index` in later ones.
  [[nodiscard]] std::optional<std::vector<int>> list(const std::string& name, int index = -1) const;
  [[nodiscard]] std::vector<int> required_list(const std::string& name, int index) const;

  /// Counts a negative axis from the end. Throws an InputError if it is out of range.
  [[nodiscard]] int axis(int number, int rank) const;
  /// Likewise, and none may repeat.
  [[nodiscard]] Axes axes(Axes numbers, int rank) const;

  [[nodiscard]] Value computed(const Dims& dims, bool integral,
                               const std::function<double(int)>& value_at) const {
    return builder.budget().constant(dims, integral, value_at);
  }
  /// Likewise, but once for all sizes. `key` must name all that its values follow from.
  [[nodiscard]] Value computed(Memo::Key key, const Dims& dims, bool integral,
                               const std::function<double(int)>& value_at) const;
  /// Names what follows from the node's attributes and constant inputs.
  [[nodiscard]] Memo::Key key(std::string_view what) const;
};

/// How a stack of matrices lies for a MatrixProduct.
inline const Frame stacked_matrices{Axes{2}, Axes{0}, Axes{1}};

/// Counts a negative index from the end. Throws an InputError if it is out of range.
int checked_index(double number, int length);

/// 0, 1, 2 and so on, up to `rank`.
Axes all_axes(int rank);

/// Returns the node's outputs, or as many of the first ones as are supported.
using Operator = std::function<std::vector<Value>(const Node&)>;

// These work out constants at once, and make layers otherwise.
Value combine(const Node& node, Arithmetic::Kind kind, const Value& left, const Value& right);
Value activated(const Node& node, const Value& value, Activation activation, Range clamp = {});
Value clamped(const Node& node, const Value& value, double low, double high);
Value negated(const Node& node, const Value& value);

/// `weights` times `values`, both [head, row, column], as one layer with all that made the
/// weights. Empty unless those are the softmax of a product.
std::optional<Value> as_attention(Builder& builder, Value weights, const Value& values);

Value read_matrix_product(const Node& node);
/// Multiplies along the last axis of `rows`. `weights` is [output][input].
Value multiply_rows(const Node& node, const Value& rows, const Value& weights);

/// value * weights + bias, for two constants that broadcast with it.
Value scaled(const Node& node, const Value& value, const Value& weights, const Value& bias,
             Range clamp = {});
inline Value whole_constant(int value) { return Value::of({}, std::vector{value}); }
inline Value whole_constants(std::vector<int> values) {
  const Dims dims{static_cast<int>(values.size())};
  return Value::of(dims, std::move(values));
}
inline Value real_constant(double value) {
  return Value::of({}, std::vector{static_cast<float>(value)});
}

}  // namespace cnn::importer
