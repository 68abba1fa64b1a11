#pragma once

#include <string>

#include "ops/conv/nvidia/nvidia.hpp"

// What Hopper's algorithms share. Mirrors cl/conv/nvidia/ring_kernel.h.
namespace cnn {

/// What a static array may take on Hopper, less the barriers.
inline constexpr int ring_bytes = 226 * 1024;

// A tensor map's limits.
inline constexpr int longest_box_side = 256;
inline constexpr int longest_box_stride = 8;

/// What a product's rows are, and where. Those in registers are a uint4, and the others a
/// descriptor.
enum class Left { weights, cells, cells_in_registers };

struct ProductForm {
  bool overwrites = false;  ///< It sets its sums, and does not add to them.
  bool transposes_right = false;
};

/// The body of a macro of (sums, left, right) that adds a product of 64 rows by `columns`. The host
/// writes it, because asm must list every sum by name.
std::string wgmma_code(Element element, int columns, Left left, ProductForm form = {});

/// The channel whose weights are this column of a matrix, so that a work-item's sums are runs of
/// `run` adjacent channels.
constexpr int channel_in_column(int column, int run) {
  const int within = column % (4 * run);
  return column - within + within % 8 / 2 * run + within / 8 * 2 + within % 2;
}

/// Calls `visit(row, piece)` for each piece of a swizzled matrix, in the order in which they lie.
void for_swizzled_pieces(int rows, int row_bytes, const auto& visit) {
  const int row_pieces = row_bytes / piece_bytes;
  for (int index = 0; index < rows * row_pieces; ++index) {
    visit(index / row_pieces, index % row_pieces ^ index / 8 % row_pieces);
  }
}

/// The pieces that the layers' parameters take in a ring's kernel, as STAGED_PARAMETERS and
/// PARAMETER_PIECES. They stay in global memory unless they fit beside its stages.
Settings staged_parameters(std::initializer_list<Task> layers, int stages_bytes);

/// Room for one, which no other step shares.
Constant tensor_map();
/// Of the kernel that writes the map of a task's first input.
Launch describing_launch(const Task& task, argument::Constant map);

/// One work-group for each multiprocessor, or for each tile if those are fewer.
Launch persistent_launch(const Capabilities& device, PerBatch tiles,
                         std::vector<Argument> arguments);

}  // namespace cnn
