#pragma once

#include <cstddef>

#include "ops/conv/bundle.hpp"
#include "ops/conv/nvidia/wgmma.hpp"

namespace cnn {

/// Window positions that make the rows of a tile. A width of 0 stands for a run of cells.
struct Box {
  int width = 0;
  int height = 0;
  int images = 0;
};

/// The sizes of cl/conv/nvidia/gemm_tile.h that follow from a task and the size of a tile.
struct GemmTiling {
  /// 128 sums for each consumer's work-item, of the 232 registers that it has.
  static constexpr int largest_tile = 256 * 128;
  static constexpr std::size_t most_split_tiles = 1024;  ///< Bounds the partial sums.

  GemmTiling(const Task& task, int tile_rows, int tile_columns, int tile_splits)
      : GemmTiling(task, tile_rows, tile_columns, tile_splits, is_gathered(task)) {}
  /// Tiles of 64 rows come in pairs.
  GemmTiling(const Task& task, int tile_rows, int tile_columns, int tile_splits, bool gathers);

  /// Whether work-items must copy the input, since a tensor map cannot.
  static bool is_gathered(const Task& task);

  /// Less the splits.
  [[nodiscard]] std::size_t tiles(std::size_t images) const;
  [[nodiscard]] int stage_bytes() const { return (rows + columns) * row_bytes; }
  /// Of the whole layer, by a model of one multiprocessor's tensor cores and its path to L2.
  [[nodiscard]] double cycles(const Task& task) const;

  /// The macros of gemm_tile.h, gemm_sums.h and gemm_multiply.h, less the settings. With
  /// `may_split`, an open task's source serves for any number of splits.
  void define_products(Source& source, const Task& task, bool may_split) const;
  /// As [column tile][segment][chunk], each a swizzled matrix.
  [[nodiscard]] Constant weights(const Task& task) const;
  /// What add_up_splits() counts in, and its partial sums.
  std::array<Argument, 2> add_exchange(Recipe& recipe, const Task& task) const;
  /// Adds the constants and the scratch to `recipe`, and GEMM_PARAMETERS to `arguments`.
  std::vector<Launch> launches(Recipe& recipe, const Task& task,
                               std::vector<Argument> arguments) const;

  int rows;
  int columns;
  int splits;
  bool gathered;
  Bundle bundle;
  int segments;  ///< Parts of the sum that each start a new stage.
  int segment_bytes;
  int row_bytes;  ///< In one stage.
  int chunks;     ///< Stages in a segment.
  int run;        ///< Adjacent channels that a work-item stores.
  int column_tiles;
  int image_group = 1;
  Extent positions;  ///< Those that are used.
  Box box;
};

/// The macros of gemm_finish.h, for a tile of so many sums.
void define_gemm_finish(Source& source, const Task& task, int sums, int run);

}  // namespace cnn
