#pragma once

#pragma GCC visibility push(default)
namespace cnn {

/// How a file stores weights. int8 has one symmetric scale for each output channel; biases stay
/// float32.
enum class WeightType { float32, int8 };

}  // namespace cnn
#pragma GCC visibility pop
