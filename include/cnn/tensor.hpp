#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace cnn {

/// What a model's file, or an array, says its numbers are.
enum class ValueType { float32, float16, float64, int8, uint8, int32, int64, boolean };

/// NumPy's name for it, such as "int64".
std::string_view to_string(ValueType type);
constexpr bool is_real(ValueType type) { return type <= ValueType::float64; }

/// Values in host memory, in C order. They are held as floats whatever their type.
struct HostTensor {
  std::vector<int> shape;
  std::vector<float> values;
  ValueType type = ValueType::float32;
};

using NamedTensors = std::map<std::string, HostTensor>;

/// One of a model's inputs or outputs, as its file has it.
struct TensorInfo {
  std::string name;
  std::vector<int> shape;  ///< For a batch of one, with 0 for a size that is still open.
  ValueType type = ValueType::float32;
  /// The axis that grows with the batch. With -1 there is none: all images share such an input, and
  /// such an output gains a first axis if there are several.
  int batch_axis = 0;
};

}  // namespace cnn
#pragma GCC visibility pop
