#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "graph/memo.hpp"

namespace cnn::importer {

using Axes = std::vector<int>;

/// Such as "[1, 3, 32, 32]".
std::string text_of(const Dims& dims);
/// Throws an InputError if a size is negative, or if there are too many axes.
double unlimited_count_of(const Dims& dims);
/// Likewise, and if the tensor is past the limit.
int count_of(const Dims& dims);
/// Of the axes from `first` up to, but not including, `last`.
int count_between(const Dims& dims, int first, int last);
/// Integers of every width are kept as int. Past its range they only ever mean "to the end".
int saturated(double value);
/// Likewise for a constant's value, which may also be the least int.
int as_held(double value);

struct Varying;

/// An ONNX tensor for one image: a view of a constant, or of one of the graph's values flattened
/// as [channel][y][x]. Reshapes, transposes and slices change the view alone.
struct Value {
  using Numbers = std::variant<std::vector<float>, std::vector<int>>;

  Dims dims;
  View view;
  ValueId stored = 0;
  std::shared_ptr<const Numbers> constant;  ///< Null if it depends on the image.
  bool holds_integers = false;  ///< It depends on the image, and its type is an integer's.
  int onnx_type = 0;            ///< 0 if only is_integral() tells.
  std::shared_ptr<const Varying> varying;  ///< Null unless a length depends on the data.

  static Value of(Dims dims, Numbers numbers);

  [[nodiscard]] int rank() const { return static_cast<int>(dims.size()); }
  [[nodiscard]] int size() const { return count_of(dims); }
  /// Throws an InputError if the sizes differ.
  [[nodiscard]] Value reshaped(Dims other) const;

  [[nodiscard]] bool is_integral() const {
    return constant ? constant->index() == 1 : holds_integers;
  }

  // For constants only.
  [[nodiscard]] bool holds_only(double number) const;
  [[nodiscard]] double at(int index) const;
  [[nodiscard]] std::vector<int> integers() const;
};

/// Names what follows from these constants. Add to it whatever else that follows from.
Memo::Key key_of(std::string_view what, std::initializer_list<const Value*> constants);
void add_to_key(Memo::Key& key, const Value& constant);

/// Makes an import's constants. It counts their values, so that a small file cannot fill the
/// memory.
class Budget {
 public:
  /// Throws an InputError past the limit.
  void spend(std::size_t values);

  Value constant(const Dims& dims, bool integral, const std::function<double(int)>& value_at);
  /// What `make` gives. If that is a constant, all sizes of a model share it.
  Value once(const Memo::Key& key, const std::function<Value()>& make);
  /// The same ones for the same constant, at all sizes.
  Parameters parameters(const Value& constant);

  std::shared_ptr<Memo> memo;  ///< Null unless the file leaves a size open.

 private:
  std::size_t spent_ = 0;
};

}  // namespace cnn::importer
