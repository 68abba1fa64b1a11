#pragma once

#include "ops/conv/convolution.hpp"

namespace cnn {

/// The input channels that a tile of neighbouring outputs reads. Its groups are taken as one dense
/// product, whose other weights are zero.
class Bundle {
 public:
  Bundle(const Task& task, int tile_outputs);

  /// The same for every tile: whole pieces, or a whole pixel.
  [[nodiscard]] int inputs() const { return inputs_; }
  /// Defines BUNDLE_INPUTS, and FIRST_INPUT(output): where the tile that starts there reads.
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
