#include "ops/conv/cpu/tile.hpp"

#include <utility>

#include "graph/elementwise.hpp"

namespace cnn {

RegisterTile fitting_tile(const Task& task) {
  const RegisterTile usual = largest_tile(task);
  const auto lanes = [&](int vectors) {
    return round_up(task.output.shape.channels, vectors * task.device.vector_width);
  };
  // A further tile is another routine to build, so it must spare a twentieth of the sums.
  const bool three_fit = task.convolution()->groups == 1 && lanes(3) < 0.95 * lanes(usual.vectors);
  const int even_rows = sum_registers(task.device) / 3 / 2 * 2;
  return three_fit ? RegisterTile{even_rows, 3} : usual;
}

Settings guess_blocks(const Task& task, RegisterTile tile, std::size_t row_bytes) {
  const std::size_t cells = task.batch() * task.output.shape.pixels();
  int block_tiles = 16;

  // A block's pixels stay in the core's cache, unless that leaves too few to pay for the weights.
  const auto too_large = [&] {
    const std::size_t block = std::size_t{1} * block_tiles * tile.rows;
    return block / 2 >= cells || (block * corner_count(task) >= 96 && cells > block &&
                                  block * row_bytes > core_cache_bytes(task.device) / 2);
  };
  while (block_tiles > 1 && too_large()) block_tiles /= 2;

  const int panels =
      divide_up(task.output.stored_channels(), tile.vectors * task.device.vector_width);
  const int slices = channel_slices(task, panels);
  // Two jobs in a share let a quick core help a slow one.
  const std::size_t share = cells * slices / task.device.info.compute_units;
  while (block_tiles * tile.rows > cells_to_hide_weights &&
         std::cmp_less(share, 2 * block_tiles * tile.rows))
    block_tiles /= 2;
  return {{"rows", tile.rows},
          {"vectors", tile.vectors},
          {"block_tiles", block_tiles},
          {"slices", slices}};
}

Jobs block_jobs(const Task& task, const Settings& settings, int image_group) {
  const int panel_width = settings.at("vectors") * task.device.vector_width;
  const int panels = divide_up(task.output.stored_channels(), panel_width);
  return {image_group, task.output.shape.pixels(),
          std::size_t{1} * settings.at("block_tiles") * settings.at("rows"),
          divide_up(panels, settings.at("slices")) * panel_width,
          static_cast<std::size_t>(settings.at("rows"))};
}

Source tile_source(const Task& task, const Settings& settings, Settings constants,
                   const Routine& routine) {
  constants.insert({{"rows", settings.at("rows")},
                    {"vectors", settings.at("vectors")},
                    {"most_tiles", most_block_tiles}});
  const Sizes sizes = Sizes::of_routine(task);
  Source source = cpu_source(task, constants, routine);
  source.define_code("BLOCK_TILES", sizes.of(settings.at("block_tiles")));
  if (const auto residual = added_tensor(task.convolution()->epilogue, 0);
      residual && task.inputs[*residual].shape == task.output.shape &&
      task.output.shape.channels > 1) {  // A single channel is loaded for every lane.
    source.define("RESIDUAL_INPUT", *residual)
        .define_code("RESIDUAL", sizes.of(task.inputs[*residual]));
  }
  return source;
}

}  // namespace cnn
