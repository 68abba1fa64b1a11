#pragma once

#include <functional>

#include "ops/conv/block.hpp"
#include "ops/conv/nvidia/wgmma.hpp"

// Mirrors cl/conv/nvidia/held_rows.h and held_member.h.
namespace cnn {

/// The outputs of one product, and of one matrix of weights.
inline constexpr int pass_channels = 64;
inline constexpr int held_matrix_bytes = pass_channels * chunk_bytes;

/// Whether it is an ungrouped convolution with neither prologue nor pool, from and to `element`,
/// which is a half or a byte, and has few parameters.
bool is_held_member(const Task& task, Element element);

/// Whether its epilogue is the same for every cell, and so serves for those outside the map too.
bool ignores_cells(const Task& task);

/// Which weight a term of the sum has.
struct WeightPlace {
  int input = 0;
  int tap = 0;
};

/// Matrices as [pass][chunk]. The terms count through all chunks, in the order in which they lie in
/// a row, whether that is in registers or not.
Constant held_weights(const Task& task, std::string_view packing, int chunks, Left left,
                      std::function<WeightPlace(int term)> place_of);

BlockRecipe held_block(const Task& group, Settings settings);

/// Adds a member's functions to a block, under the name of its role.
void add_held_member(BlockRecipe& block, std::size_t member, const std::string& role,
                     int held_input = 0);

/// A launch of WARPGROUPS that each take tiles of so many of the output's cells.
Launch held_launch(const Task& group, const Settings& settings, Extent tile,
                   std::vector<Argument> arguments);
std::size_t tiles_per_image(const Task& group, Extent tile);

}  // namespace cnn
