#pragma once

#include <string>

#include "ops/conv/nvidia/nvidia.hpp"

// What Hopper's algorithms share. Mirrors cl/conv/nvidia/ring_kernel.h.
namespace cnn {

/// What a static array may take on Hopper, less the barriers and the alignment.
inline constexpr int ring_bytes = 226 * 1024;

/// The body of a macro of (sums, left, right) that adds a product of 64 rows by `columns`. The host
/// writes it, because asm must list every sum by name.
std::string wgmma_code(Element element, int columns, bool weights_left);

/// One work-group for each multiprocessor, or for each tile if those are fewer.
Launch ring_launch(const Capabilities& device, PerBatch tiles, std::vector<Argument> arguments);

}  // namespace cnn
