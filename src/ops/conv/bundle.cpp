#include "ops/conv/bundle.hpp"

#include <fmt/format.h>

#include "core/arithmetic.hpp"

namespace cnn {

Bundle::Bundle(const Task& task, int tile_outputs)
    : tile_outputs_(tile_outputs),
      group_inputs_(task.input().shape.channels / task.convolution()->groups),
      group_outputs_(task.output.shape.channels / task.convolution()->groups),
      stored_inputs_(task.input().stored_channels()),
      alignment_(2 * piece_bytes / size_of(task.input().element)) {  // A sector of the caches.
  const int outputs = task.output.shape.channels;
  for (int first = 0; first < outputs; first += tile_outputs) {
    const int end =
        divide_up(std::min(first + tile_outputs, outputs), group_outputs_) * group_inputs_;
    inputs_ = std::max(inputs_, round_up(end - aligned_start(first), alignment_));
  }
  if (task.convolution()->groups == 1 || inputs_ > stored_inputs_) inputs_ = stored_inputs_;
}

int Bundle::aligned_start(int first_output) const {
  return first_output / group_outputs_ * group_inputs_ / alignment_ * alignment_;
}

std::string Bundle::first_input(const Sizes& sizes) const {
  if (inputs_ == stored_inputs_) return "0";
  const std::string outputs = sizes.of_channels(group_outputs_);
  const std::string inputs = sizes.of_channels(group_inputs_);
  return fmt::format("min((uint)(output) / {0} * {1} / {2} * {2}, (uint){3})", outputs, inputs,
                     alignment_, sizes.of_channels(stored_inputs_ - inputs_));
}

Source& Bundle::define_in(Source& source) const {
  return source.define("BUNDLE_INPUTS", inputs_)
      .define_code("FIRST_INPUT(output)", first_input({}));
}

void Bundle::put(WeightWriter& writer, int output, int input, int tap) const {
  if (stored_inputs_ > group_inputs_) {
    const int first =
        std::min(aligned_start(output / tile_outputs_ * tile_outputs_), stored_inputs_ - inputs_);
    input += first - output / group_outputs_ * group_inputs_;
  }
  writer.put(output, input < 0 ? group_inputs_ : input, tap);
}

}  // namespace cnn
