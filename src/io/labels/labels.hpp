#pragma once

#include <filesystem>
#include <vector>

#include "io/labels/class_names.hpp"
#include "io/labels/matching.hpp"

namespace cnn {

/// Takes labels.bin, .npy, a list or a table.
MatchedLabels read_labels(const std::filesystem::path& path, const ClassIndex& classes,
                          const LabelledImages& images);

void write_labels(const std::filesystem::path& path, const std::vector<int>& labels);

}  // namespace cnn
