#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "io/file/text.hpp"
#include "io/labels/class_names.hpp"

namespace cnn {

/// Labels as text: one a line, or a table whose rows name or number their images.
std::vector<int> parse_label_table(std::span<const Line> lines, const ClassIndex& classes,
                                   std::size_t count,
                                   std::span<const std::filesystem::path> pictures);

}  // namespace cnn
