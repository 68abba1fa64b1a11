#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "io/labels/class_names.hpp"

namespace cnn {

/// The labels of the first `count` images, from labels.bin, .npy, text or CSV. `pictures` is as
/// Dataset::files, for tables that name them.
std::vector<int> read_labels(const std::filesystem::path& path, const ClassIndex& classes,
                             std::size_t count, std::span<const std::filesystem::path> pictures);

void write_labels(const std::filesystem::path& path, const std::vector<int>& labels);

}  // namespace cnn
