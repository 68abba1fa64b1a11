#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>

#include "ops/base/algorithm.hpp"
#include "ops/base/sizes.hpp"
#include "ops/base/source.hpp"

// What all convolution algorithms share. Mirrors cl/conv/convolution.h.
namespace cnn {

/// For a task whose weights are already whole numbers. With total = bias + Σ weight * (input - its
/// zero point) + window_weight * the window's sum, an output is
/// output_zero + total * multiplier / 2^shift, rounded half up.
struct ExactScaling {
  std::vector<std::int32_t> bias;  ///< [output]
  /// Unless it is 0, a second input holds an int32 sum for each output cell.
  int window_weight = 0;
  std::int32_t multiplier = 1;
  int shift = 0;
  int output_zero = 0;
};

/// Why an algorithm that treats a convolution as one matrix product cannot; empty if it can.
std::string obstacle_to_one_product(const Task& task);

bool is_depthwise(const Task& task);

/// Window positions for each output cell: 4 if the layer is pooled, else 1.
int corner_count(const Task& task);
/// Window positions for each image.
std::size_t position_count(const Task& task);
int tap_count(const Task& task);
/// The share of a convolution's products that multiply padding.
double padding_share(const Task& task);

/// For an algorithm that reads a picture's few channels unpadded, and all else channels-last.
std::vector<Layout> narrow_or_channels_last(const Task& task, int input);

/// Defines the settings, and the macros that cl/conv/convolution.h lists.
Source convolution_source(const Task& task, const Settings& settings, const Sizes& sizes);
inline Source convolution_source(const Task& task, const Settings& settings) {
  return convolution_source(task, settings, Sizes::of_maps(task.open));
}

/// The weights, quantised to int8.
Parameters integer_weights(const Task& task);
/// Biases, the lists' constants and, for integers, what requantisation needs.
Constant channel_parameters(const Task& task);
/// How many of those bytes a kernel reads, if that is the same at every size.
std::optional<int> used_parameter_bytes(const Task& task);
/// CONVOLUTION_PARAMETERS, then `more`.
std::vector<Argument> convolution_arguments(const Task& task, argument::Constant parameters,
                                            std::initializer_list<Argument> more);

/// Writes a convolution's weights one after another, as the type of its input.
class WeightWriter {
 public:
  WeightWriter(const Task& task, std::span<std::byte> packed);

  /// `input` counts within the output's group. Past the filter's edges the weight is zero.
  void put(int output, int input, int tap) {
    const bool inside = output < outputs_ && input < inputs_ && tap < taps_;
    const std::size_t index = (static_cast<std::size_t>(output) * inputs_ + input) * taps_ + tap;
    write_element(element_, packed_, written_++, inside ? (*weights_)[index] : 0);
  }

 private:
  Element element_;
  std::span<std::byte> packed_;
  std::size_t written_ = 0;
  Parameters weights_;
  int outputs_;
  int inputs_;
  int taps_;
};

/// For a constant that is made of the layer's weights and bias. `packing` must tell apart all the
/// ways in which one layer's are laid out.
ConstantKey weights_key(const Task& task, std::string_view packing);

/// `write` must put exactly `count` weights.
Constant packed_weights(const Task& task, std::string_view packing, std::size_t count,
                        std::function<void(WeightWriter&)> write);

/// Weights as [panel][tap][input][output in its panel], over `inputs` inputs.
Constant weights_in_panels(const Task& task, int panel_width, int inputs);

}  // namespace cnn
