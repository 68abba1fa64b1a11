#include "ops/conv/nvidia/mma_block.hpp"

#include "ops/conv/bundle.hpp"

namespace cnn {
namespace {

Constant weights_by_lane(const Task& task, const Bundle& bundle, int channel_tiles, int steps) {
  const int word = 4 / size_of(task.input().element);
  constexpr int step_words = 2 * 32 * 4;
  return packed_weights(
      task, fmt::format("by lane {} {} {}", bundle.tile_outputs(), channel_tiles, steps),
      std::size_t{1} * channel_tiles * steps * step_words * word, [=](WeightWriter& writer) {
        for (int slab = 0; slab < channel_tiles * steps; ++slab) {
          for (int index = 0; index < step_words; ++index) {
            const int lane = index / 4 % 32;
            const int output = slab / steps * 16 + channel_in_row(index % 2 * 8 + lane / 4);
            const int word_in_step = lane % 4 * 4 + index / 128 * 2 + index / 2 % 2;
            const int term = (slab % steps * 16 + word_in_step) * word;
            for (int part = 0; part < word; ++part)
              bundle.put(writer, output, term % bundle.inputs() + part, term / bundle.inputs());
          }
        }
      });
}

}  // namespace

int MmaBlocks::steps(const Task& task, int channel_tiles) {
  const int inputs = Bundle(task, 16 * channel_tiles).inputs();
  return divide_up(tap_count(task) * inputs * size_of(task.input().element), chunk_bytes);
}

double MmaBlocks::cycles(const Task& task, const WarpTiling& tiling) {
  constexpr double cycles_per_block = 2300;
  constexpr double bytes_per_cycle = 48;
  const int warp_steps = divide_up(steps(task, tiling.channel_tiles), tiling.sum_warps);
  const double bytes = 32.0 * piece_bytes * WarpTiling::warps * warp_steps *
                       (2 * tiling.channel_tiles + tiling.cell_tiles);
  const std::size_t blocks =
      tiling.blocks(task.batch() * position_count(task), task.output.stored_channels());
  return static_cast<double>(divide_up(blocks, task.device.info.compute_units)) *
         (cycles_per_block + bytes / bytes_per_cycle);
}

MmaBlocks::MmaBlocks(const Task& task, const Settings& settings)
    : source(convolution_source(task, settings)) {
  const WarpTiling tiling = WarpTiling::from(settings);
  const Bundle bundle(task, 16 * tiling.channel_tiles);
  const int channels = task.output.stored_channels();
  const int channel_blocks = divide_up(channels, tiling.block_channels());
  const int all_steps = round_up(steps(task, tiling.channel_tiles), tiling.sum_warps);
  const int image_group = std::max(task.input().image_group(), task.output.image_group());
  bundle.define_in(source)
      .define("STEPS", all_steps)
      .define("CORNERS", corner_count(task))
      .define("CHANNEL_BLOCKS", channel_blocks)
      .define("IMAGE_GROUP", image_group)
      .define_code("SHAPE_AND_TYPES", mma_shape_and_types(task.input().element));
  weights = weights_by_lane(task, bundle, channel_blocks * tiling.block_channels() / 16, all_steps);
  count = [=, each = position_count(task)](std::size_t images) {
    return tiling.blocks(round_up(images, image_group) * each, channels);
  };
}

}  // namespace cnn
