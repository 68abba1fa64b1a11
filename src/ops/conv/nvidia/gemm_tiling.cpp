#include "ops/conv/nvidia/gemm_tiling.hpp"

#include <bit>
#include <numeric>
#include <tuple>

#include "core/arithmetic.hpp"

namespace cnn {
namespace {

// A tensor map's limits.
constexpr int longest_box_side = 256;
constexpr int longest_box_stride = 8;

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
  Box best = pooled ? Box{8, 2, 1} : Box{1, 1, 1};
  const Box least = best;
  const int widest = pooled ? 8 : std::min(positions.width, longest_box_side / stride.width);
  const int highest = std::min(positions.height, longest_box_side / stride.height);
  for (int width = least.width; width <= widest; ++width) {
    for (int height = least.height; height <= highest && width * height <= rows;
         height += least.height) {
      const Box box{width, height, std::min(rows / (width * height), task.batch())};
      if (cost(box) < cost(best)) best = box;
    }
  }
  return best;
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

GemmTiling::GemmTiling(const Task& task, int tile_rows, int tile_columns, int tile_splits)
    : rows(tile_rows),
      columns(tile_columns),
      splits(tile_splits),
      gathered(is_gathered(task)),
      bundle(Bundle::of(task, columns, chunk_bytes / size_of(task.input().element))),
      segments(gathered ? 1 : tap_count(task)),
      segment_bytes(tap_count(task) / segments * bundle.inputs * size_of(task.input().element)),
      row_bytes(std::clamp(static_cast<int>(std::bit_ceil(1U * segment_bytes)), 32, 128)),
      chunks(divide_up(segment_bytes, row_bytes)),
      run(std::gcd(piece_bytes / size_of(task.output.element), columns / 4)),
      column_tiles(divide_up(task.output.stored_channels(), columns)) {
  const int pool = task.convolution()->pooled ? 2 : 1;
  positions = {pool * task.output.shape.height, pool * task.output.shape.width};
  if (gathered) {
    image_group = std::max(task.input().image_group(), task.output.image_group());
  } else if (task.convolution()->window != Window{} || pool > 1 || task.output.image_group() > 1) {
    box = best_box(task, positions, rows);
  }
}

std::size_t GemmTiling::tiles(std::size_t images) const {
  return column_tiles * (box.width > 0
                             ? boxes(box, positions, images)
                             : divide_up(round_up(images, image_group) * positions.area(), rows));
}

double GemmTiling::cycles(const Task& task) const {
  constexpr double l2_bytes_per_cycle = 45;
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
      splits > 1 ? 2 * cycles_per_tile + 4 * sums * (1 + splits) / l2_bytes_per_cycle : 0;
  const double computing =
      stages * std::max(products, products / 2 + cycles_per_stage) + sums / outputs_per_cycle;
  const double loading = stages * stage_bytes() / l2_bytes_per_cycle;
  const std::size_t waves = divide_up(tiles(task.batch()) * splits, task.device.info.compute_units);
  return static_cast<double>(waves) * (std::max(computing, loading) + cycles_per_tile + exchange);
}

}  // namespace cnn
