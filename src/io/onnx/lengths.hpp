#pragma once

#include <array>

#include "io/onnx/node.hpp"

// Tensors with an axis whose length depends on the data, as NonZero's result has. Such a value has
// the dims of its longest form, and past its true length it holds padding.
namespace cnn::importer {

struct Length {
  Value count;  ///< One integer, without axes.
  Value live;   ///< For each place up to the bound, whether it lies below the count.
  /// If it is set, it makes the graph's value `source` anew, for a reader of only so many places.
  /// That takes less work, and the result lies as `source` does.
  std::function<Value(const Node&, int)> first_places;
  ValueId source = 0;
};

struct Varying {
  int axis = -1;  ///< With -1 none varies, and the value is made of such lengths: see `limits`.
  std::shared_ptr<const Length> length;
  bool pads_with_indices = false;  ///< Its padding is in range wherever its other values are.
  /// Constants that each of its values lies between. They bound the tensors that it gives a size.
  std::optional<std::array<Value, 2>> limits;
};

inline int varying_axis(const Value& value) { return value.varying ? value.varying->axis : -1; }

std::shared_ptr<const Length> length_of(const Node& node, const Value& count, int bound);
Value varying(const Node& node, Value value, Varying how);

/// outputs_of() for a node with such an input. Throws an InputError if padding could reach a
/// result.
std::vector<Value> read_with_lengths(const Node& node);

/// For an output: its values in C order, and then its true length.
ValueId place_with_length(Builder& builder, const Value& value);

}  // namespace cnn::importer
