#pragma once

#include "ops/conv/convolution.hpp"

namespace cnn {

/// The input channels that a tile of neighbouring outputs reads. Its groups are taken as one dense
/// product, whose other weights are zero.
class Bundle {
 public:
  Bundle(const Task& task, int tile_outputs);

  [[nodiscard]] int tile_outputs() const { return tile_outputs_; }
  /// The same for every tile: whole pieces, or a whole pixel.
  [[nodiscard]] int inputs() const { return inputs_; }
  /// As an expression of `output`: where the tile that starts there reads.
  [[nodiscard]] std::string first_input(const Sizes& sizes) const;
  /// Defines BUNDLE_INPUTS, and that expression as FIRST_INPUT(output).
  Source& define_in(Source& source) const;
  /// `input` counts within the bundle of the output's tile.
  void put(WeightWriter& writer, int output, int input, int tap) const;

 private:
  [[nodiscard]] int aligned_start(int first_output) const;

  int tile_outputs_;
  int group_inputs_;
  int group_outputs_;
  int stored_inputs_;
  int alignment_;
  int inputs_ = 0;
};

}  // namespace cnn
