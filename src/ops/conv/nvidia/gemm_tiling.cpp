#include "ops/conv/nvidia/gemm_tiling.hpp"

#include <bit>
#include <numeric>
#include <tuple>

#include "core/arithmetic.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

std::size_t boxes(const Box& box, Extent positions, std::size_t images) {
  return divide_up(images, box.images) * divide_up(positions.height, box.height) *
         divide_up(positions.width, box.width);
}

/// The one that covers the batch in the fewest tiles. Of those, one of a single pixel if it then
/// skips padding or writes an image-tiled output in whole lines, and otherwise the one of the most
/// pixels.
Box best_box(const Task& task, Extent positions, int rows) {
  const Extent stride = task.convolution()->window.stride;
  const bool pooled = task.convolution()->pooled;
  const bool prefers_images = padding_share(task) > 0.03 || task.output.image_group() > 1;
  const auto cost = [&](const Box& box) {
    const int pixels = box.width * box.height;
    return std::tuple(boxes(box, positions, task.batch()), prefers_images ? pixels : -pixels,
                      -box.width);
  };
  // A pooled box's width is part of the code.
  Box best = pooled ? Box{task.open ? 8 : 2, 2, 1} : Box{1, 1, 1};
  const Box least = best;
  const int widest = pooled ? 8 : std::min(positions.width, longest_box_side / stride.width);
  const int highest = std::min(positions.height, longest_box_side / stride.height);
  for (int width = least.width; width <= widest; width += pooled ? width : 1) {
    for (int height = least.height; height <= highest && width * height <= rows;
         height += least.height) {
      const Box box{width, height, std::min(rows / (width * height), task.batch())};
      if (cost(box) < cost(best)) best = box;
    }
  }
  return best;
}

/// The first input that the epilogue reads just as the output is written; or 0.
int residual_of(const Task& task) {
  for (const Elementwise& step : task.convolution()->epilogue) {
    for (const auto [is_tensor, index] : step.operands) {
      if (is_tensor && task.inputs[index].shape == task.output.shape &&
          task.inputs[index].element == task.output.element)
        return index;
    }
  }
  return 0;
}

}  // namespace

bool GemmTiling::is_gathered(const Task& task) {
  const Window& window = task.convolution()->window;
  // A tensor map pads with zeros, and copies nothing shorter than 32 bytes at speed.
  return (task.input().quantisation.zero_point != 0 && window.padding != Padding{}) ||
         (task.input().fits_one_piece() && task.convolution()->prologue.empty() &&
          !task.convolution()->pooled) ||
         std::max(window.stride.height, window.stride.width) > longest_box_stride;
}

GemmTiling::GemmTiling(const Task& task, int tile_rows, int tile_columns, int tile_splits,
                       bool gathers)
    : rows(tile_rows),
      columns(tile_columns),
      splits(tile_splits),
      gathered(gathers),
      bundle(task, columns),
      segments(gathered ? 1 : tap_count(task)),
      segment_bytes(tap_count(task) / segments * bundle.inputs() * size_of(task.input().element)),
      row_bytes(std::clamp(static_cast<int>(std::bit_ceil(1U * segment_bytes)), 32, 128)),
      chunks(divide_up(segment_bytes, row_bytes)),
      run(std::gcd(piece_bytes / size_of(task.output.element), columns / 4)),
      column_tiles(
          round_up(divide_up(task.output.stored_channels(), columns), rows == 64 ? 2 : 1)) {
  const int pool = task.convolution()->pooled ? 2 : 1;
  positions = {pool * task.output.shape.height, pool * task.output.shape.width};
  if (gathered) {
    image_group = std::max(task.input().image_group(), task.output.image_group());
  } else if (task.convolution()->window != Window{} || pool > 1 || task.output.image_group() > 1) {
    box = best_box(task, positions, rows);
  }
}

Constant GemmTiling::weights(const Task& task) const {
  const int bytes = size_of(task.input().element);
  const int matrices = column_tiles * segments * chunks;
  const int past_last_tap = tap_count(task);
  return packed_weights(
      task, fmt::format("swizzled {} {} {} {} {}", columns, column_tiles, row_bytes, run, gathered),
      std::size_t{1} * matrices * columns * row_bytes / bytes, [=, *this](WeightWriter& writer) {
        for (int matrix = 0; matrix < matrices; ++matrix) {
          const int segment = matrix / chunks % segments;
          const int first_output = matrix / (segments * chunks) * columns;
          for_swizzled_pieces(columns, row_bytes, [&](int column, int piece) {
            const int output = first_output + channel_in_column(column, run);
            const int byte = matrix % chunks * row_bytes + piece * piece_bytes;
            for (int term = byte / bytes; term < (byte + piece_bytes) / bytes; ++term) {
              bundle.put(
                  writer, output, term % bundle.inputs(),
                  term * bytes < segment_bytes ? segment + term / bundle.inputs() : past_last_tap);
            }
          });
        }
      });
}

std::size_t GemmTiling::tiles(std::size_t images) const {
  return column_tiles * (box.width > 0
                             ? boxes(box, positions, images)
                             : divide_up(round_up(images, image_group) * positions.area(), rows));
}

double GemmTiling::cycles(const Task& task) const {
  constexpr double l2_bytes_per_cycle = 56;
  constexpr double local_bytes_per_cycle = 128;
  constexpr double cycles_per_stage =
      180;  // From a barrier through the products' latency to the next.
  constexpr double cycles_per_tile = 500;
  constexpr double outputs_per_cycle = 24;

  const double stages = divide_up(segments * chunks, splits);
  // One instruction takes a cycle for two columns, unless it waits for its 64 + columns rows.
  const double instruction = std::max(columns / 2.0, 32 * (64 + columns) / local_bytes_per_cycle);
  const double products = instruction * rows / 64 * row_bytes / 32;
  const double sums = 1.0 * rows * columns;
  const double exchange =
      splits > 1 ? 4 * cycles_per_tile + 4 * sums * (1 + splits) / l2_bytes_per_cycle : 0;
  const double computing =
      stages * std::max(products, products / 2 + cycles_per_stage) + sums / outputs_per_cycle;
  const double loading = stages * stage_bytes() / l2_bytes_per_cycle;
  const std::size_t waves = divide_up(tiles(task.batch()) * splits, task.device.info.compute_units);
  return static_cast<double>(waves) * (std::max(computing, loading) + cycles_per_tile + exchange);
}

void GemmTiling::define_products(Source& source, const Task& task, bool may_split) const {
  const Sizes sizes = Sizes::of_maps(task.open);
  if (task.norm) define_norm(source, *task.norm).define("EPSILON", task.norm->epsilon);
  bundle.define_in(source)
      .define("NORMED", task.norm.has_value())
      .define("ELEMENT", static_cast<int>(task.input().element))
      .define("RUN", run)
      .define("COLUMN_TILES", column_tiles)
      .define("BOXED", box.width > 0)
      .define_code("BOX_WIDTH",
                   task.convolution()->pooled ? literal(box.width) : sizes.of(box.width))
      .define_code("BOX_HEIGHT", sizes.of(box.height))
      .define_code("BOX_IMAGES", sizes.of(box.images))
      .define_code("SPLITS", may_split && !task.norm ? sizes.of(splits) : literal(splits))
      .define_code("UNROLL_SPLITS", task.open ? "" : "UNROLL")
      .define("IMAGE_GROUP", image_group)
      .define("CHUNK_BYTES", row_bytes)
      .define("GATHERED", gathered)
      .define("FEW_STEPS", gathered && splits == 1 && chunks <= 8)
      .define_code("MULTIPLY(sums, left, right)",
                   wgmma_code(task.input().element, columns, Left::cells));
}

std::array<Argument, 2> GemmTiling::add_exchange(Recipe& recipe, const Task& task) const {
  constexpr std::size_t tile_warps = 8;
  const std::size_t sums = splits > 1 ? tiles(task.batch()) * splits * rows * columns : 1;
  return {recipe.add(counters(sizeof(int) * tile_warps * most_split_tiles)),
          recipe.add_scratch(sizeof(float) * sums)};
}

std::vector<Launch> GemmTiling::launches(Recipe& recipe, const Task& task,
                                         std::vector<Argument> arguments) const {
  const auto source = recipe.add(
      gathered ? filled_with(chunk_bytes, task.input().quantisation.zero_point) : tensor_map());
  const auto [arrivals, partial_sums] = add_exchange(recipe, task);
  arguments.insert(arguments.end(), {recipe.add(weights(task)), source, arrivals, partial_sums});
  const Launch products = persistent_launch(
      task.device, [*this](std::size_t images) { return tiles(images) * splits; },
      std::move(arguments));
  if (gathered) return {products};
  return {describing_launch(task, source), products};
}

void define_gemm_finish(Source& source, const Task& task, int sums, int run) {
  const bool fits_registers = sums * size_of(task.output.element) <= 2 * GemmTiling::largest_tile;
  const int residual = fits_registers ? residual_of(task) : 0;
  source.define("RUN", run)
      .define("RESIDUAL", residual)
      .define_code("RESIDUAL_TENSOR", Sizes::of_maps(task.open).of(task.inputs[residual]));
}

}  // namespace cnn
