#include <limits>

#include "core/arithmetic.hpp"
#include "device/vendors.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/block.hpp"
#include "ops/conv/gpu/depthwise.hpp"
#include "ops/conv/nvidia/nvidia.hpp"

namespace cnn {
namespace {

constexpr int block_items = 256;
constexpr int warp_columns = 32;
constexpr int warp_rows = 16;

bool on_tensor_cores(const Task& task) {
  return task.device.has(Instructions::mma_sync) && size_of(task.input().element) == 2;
}

/// The sizes of the kernel that follow from a tile's.
struct BlockTile {
  BlockTile(const Task& group, const Settings& settings)
      : tile{settings.at("tile_height"), settings.at("tile_width")},
        projects(group.members.size() == 3) {
    const Window& window = group.members[1].task.convolution()->window;
    patch = {(tile.height - 1) * window.stride.height + window.size.height,
             (tile.width - 1) * window.stride.width + window.size.width};
    per_image = std::size_t{1} * divide_up(group.output.shape.height, tile.height) *
                divide_up(group.output.shape.width, tile.width);
  }

  /// Cells below one another that a work-item takes in the depthwise layer.
  [[nodiscard]] int run() const { return divide_up(tile.height, block_items / 8 / tile.width); }
  /// Blocks of a product that each warp takes.
  static int blocks(Extent cells) { return divide_up(cells.area(), warp_rows * block_items / 32); }

  Extent tile;
  bool projects;
  Extent patch;
  std::size_t per_image;
};

/// Weights for cl/conv/gpu/warp_product.h, over `inputs` inputs.
Constant warp_weights(const Task& layer, int inputs) {
  const int spans = divide_up(layer.output.stored_channels(), warp_columns);
  if (on_tensor_cores(layer)) {
    return packed_weights(layer, fmt::format("warps {}", inputs),
                          std::size_t{1} * spans * warp_columns * inputs,
                          [=](WeightWriter& writer) {
                            for (int index = 0; index < spans * warp_columns * inputs; ++index) {
                              const int lane = index / 8 % 32;
                              const int step = index / 512;
                              const int column = lane / 8 * 8 + index / 256 % 2 * 4 +
                                                 index / 4 % 2 * 2 + lane / 4 % 2;
                              writer.put(step / (inputs / 16) * warp_columns + column,
                                         step % (inputs / 16) * 16 + lane % 4 * 4 + index % 4, 0);
                            }
                          });
  }
  Task in_floats = layer;
  in_floats.inputs.front().element = Element::f32;
  return packed_weights(in_floats, fmt::format("warps {}", inputs),
                        std::size_t{1} * spans * warp_columns * inputs, [=](WeightWriter& writer) {
                          for (int index = 0; index < spans * warp_columns * inputs; ++index) {
                            const int row = index / warp_columns;
                            writer.put(row / inputs * warp_columns + index / 4 % 4 * 8 +
                                           index / 16 % 2 * 4 + index % 4,
                                       row % inputs, 0);
                          }
                        });
}

class GpuInvertedResidual final : public GroupAlgorithm {
  std::string_view name() const override { return "gpu_inverted_residual"; }

  std::size_t claim(std::span<const Member> layers) const override {
    constexpr int most_outputs = 96;  // Their sums stay in registers.
    constexpr std::size_t least_local_bytes = 16 << 10;
    const auto expands = [](const Task& task) {
      return is_pointwise(task) && task.inputs.size() == 1 &&
             task.output.element == task.input().element &&
             task.device.largest_work_group >= block_items &&
             task.device.local_bytes >= least_local_bytes;
    };
    const auto mixes = [](const Task& task) {
      if (!is_depthwise(task) || task.convolution()->pooled) return false;
      const Window& window = task.convolution()->window;
      return window.dilation == Extent{} && std::max(window.size.height, window.size.width) <= 5 &&
             std::max(window.stride.height, window.stride.width) <= 2;
    };
    const auto projects = [](const Task& task) {
      return is_pointwise(task) && task.output.shape.channels <= most_outputs;
    };
    return straight_run(layers, {expands, mixes, projects});
  }

  /// It saves the traffic of the expanded maps, but multiplies more slowly than the layers alone.
  /// So it pays for few inputs, and without tensor cores only where a stride drops most of a large
  /// map.
  bool suits(const Task& task) const override {
    const bool strided = task.members[1].task.convolution()->window.stride != Extent{};
    const int most_portable_inputs = strided ? 24 : 0;
    const int most_inputs = on_tensor_cores(task) ? 48 : most_portable_inputs;
    return !task.device.is_cpu() && task.input().element != Element::tf32 &&
           task.input().shape.channels <= most_inputs &&
           task.batch() * BlockTile(task, guess(task)).per_image >=
               std::size_t{1} * task.device.info.compute_units;
  }

  /// Without tensor cores it multiplies floats, which layers in fp16 need not do alone.
  bool must_win(const Task& task) const override {
    return !task.device.has_many_registers ||
           (task.input().element == Element::f16 && !on_tensor_cores(task));
  }

  SearchSpace search_space(const Task& task) const override {
    return {{"tile_height", {2, 4, 7, 8, 14, 16}},
            {"tile_width", {4, 7, 8, 14, 16}},
            {"resident", on_tensor_cores(task) ? std::vector{1, 2, 3, 4} : std::vector{1}}};
  }

  bool allows(const Task& task, const Settings& settings) const override {
    const BlockTile sizes(task, settings);
    const std::size_t pixel_bytes = on_tensor_cores(task) ? 64 : 144;
    return BlockTile::blocks(sizes.patch) <= 3 &&
           pixel_bytes * (sizes.patch.area() + (sizes.projects ? sizes.tile.area() : 1)) <=
               task.device.local_bytes;
  }

  /// The tile with the fewest instructions for each work-item over an image.
  Settings guess(const Task& task) const override {
    constexpr int per_chunk = 60;
    const int per_block = 60 + (on_tensor_cores(task) ? 1 : 19) * task.input().shape.channels;
    const int per_cell = 15 + 7 * tap_count(task.members[1].task);
    const int most_resident = task.members.size() == 3 ? 2 : 3;  // Projections take registers.
    const int resident = on_tensor_cores(task) ? most_resident : 1;
    const SearchSpace space = search_space(task);
    Settings best;
    std::size_t least = std::numeric_limits<std::size_t>::max();
    for (const int height : space.at("tile_height")) {
      for (const int width : space.at("tile_width")) {
        const Settings settings{
            {"tile_height", height}, {"tile_width", width}, {"resident", resident}};
        const BlockTile sizes(task, settings);
        const std::size_t cost =
            sizes.per_image *
            (per_chunk + per_block * BlockTile::blocks(sizes.patch) + per_cell * sizes.run());
        if (!allows(task, settings) || cost >= least) continue;
        best = settings;
        least = cost;
      }
    }
    return best;
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const BlockTile sizes(task, settings);
    const bool tensor_cores = on_tensor_cores(task);
    Settings macros = settings;
    macros.insert({{"vector_width", 4},
                   {"tensor_cores", tensor_cores},
                   {"patch_height", sizes.patch.height},
                   {"patch_width", sizes.patch.width},
                   {"projects", sizes.projects},
                   {"spans", divide_up(task.output.stored_channels(), warp_columns)}});
    BlockRecipe block(task, macros, tensor_cores ? Instructions::mma_sync : Instructions::portable);
    const auto expanding = block.recipe.add(
        warp_weights(block.layer(0), round_up(task.input().shape.channels, tensor_cores ? 16 : 4)));
    const auto mixing = block.recipe.add(weights_by_tap(block.layer(1)));
    const auto projecting =
        sizes.projects
            ? block.recipe.add(warp_weights(
                  block.layer(2), round_up(block.layer(2).input().stored_channels(), warp_columns)))
            : mixing;
    Source source(task.device);
    source.define_code("ASK_FOR_RESIDENTS", "");
    if (tensor_cores) {
      source.define_code("SHAPE_AND_TYPES", mma_shape_and_types(task.input().element))
          .define_code("ASK_FOR_RESIDENTS", fmt::format(R"(__asm__ volatile("{}{}");)",
                                                        resident_mark, settings.at("resident")));
    }
    return block.finish(
        source, "conv/gpu/gpu_inverted_residual.cl",
        {{"convolve", block_items, [sizes](std::size_t images) { return images * sizes.per_image; },
          block.arguments({expanding, mixing, projecting})}});
  }
};

}  // namespace

const Algorithm& gpu_inverted_residual() {
  static const GpuInvertedResidual algorithm;
  return algorithm;
}

}  // namespace cnn
