#pragma once

#include "core/arithmetic.hpp"
#include "ops/conv/nvidia/nvidia.hpp"

// The blocks of a convolution with mma.sync. Mirrors cl/conv/nvidia/nvidia_mma.cl.
namespace cnn {

struct WarpTiling {
  static constexpr int warps = 8;

  int channel_tiles;
  int cell_tiles;
  int channel_warps;
  int sum_warps;
  int ahead;

  static WarpTiling from(const Settings& settings) {
    return {settings.at("channel_tiles"), settings.at("cell_tiles"), settings.at("channel_warps"),
            settings.at("sum_warps"), settings.at("ahead")};
  }
  [[nodiscard]] Settings settings() const {
    return {{"channel_tiles", channel_tiles},
            {"cell_tiles", cell_tiles},
            {"channel_warps", channel_warps},
            {"sum_warps", sum_warps},
            {"ahead", ahead}};
  }

  [[nodiscard]] int cell_warps() const { return warps / (channel_warps * sum_warps); }
  [[nodiscard]] int block_channels() const { return 16 * channel_tiles * channel_warps; }
  [[nodiscard]] std::size_t blocks(std::size_t positions, int channels) const {
    return divide_up(positions, 8 * cell_tiles * cell_warps()) *
           divide_up(channels, block_channels());
  }
  [[nodiscard]] bool fits() const {
    const int registers = 4 * channel_tiles * cell_tiles +
                          4 * ahead * (2 * channel_tiles + cell_tiles) + 3 * cell_tiles +
                          4 * channel_tiles + 16;
    return channel_warps * sum_warps <= warps && registers <= 255;
  }
};

struct MmaBlocks {
  MmaBlocks(const Task& task, const Settings& settings);

  /// The steps of a layer's channel sum, for a warp that owns `channel_tiles`.
  static int steps(const Task& task, int channel_tiles);
  /// Of a short layer, whose blocks take as long as their operands take to arrive.
  static double cycles(const Task& task, const WarpTiling& tiling);

  Source source;
  Constant weights;
  PerBatch count;
};

}  // namespace cnn
