#pragma once

#include <string>

#include "ops/base/task.hpp"

// What a kernel reports through the overflow flag. Mirrors cl/indexing/values.h.
namespace cnn {

/// Whether its kernel may report anything but a value that is too large for a half.
bool may_stop(const Task& task);

/// From the flag's number, such as "the output of conv1 passed 65,504, the largest fp16 value, for
/// one of images 0 to 7. Use fp32".
[[noreturn]] void fail_for_stop(const Graph& fused, int flag, std::size_t first_image,
                                std::size_t images);

}  // namespace cnn
