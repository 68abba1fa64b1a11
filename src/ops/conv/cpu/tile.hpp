#pragma once

#include "ops/conv/cpu/cpu.hpp"

// What the algorithms share that sum tiles of cells, a block of tiles at a time. Mirrors
// cl/conv/cpu/tile.h.
namespace cnn {

/// largest_tile(), or one that ends nearer to the last real channel.
RegisterTile fitting_tile(const Task& task);

/// A block keeps its cells on the stack.
inline constexpr int most_block_tiles = 32;

/// "rows", "vectors", "block_tiles" and "slices", for blocks that read `row_bytes` for each cell.
Settings guess_blocks(const Task& task, RegisterTile tile, std::size_t row_bytes);

/// Jobs of one block by one slice of the panels.
Jobs block_jobs(const Task& task, const Settings& settings, int image_group);

/// cpu_source(), and the macros of cl/conv/cpu/tile.h.
Source tile_source(const Task& task, const Settings& settings, Settings constants,
                   const Routine& routine);

}  // namespace cnn
