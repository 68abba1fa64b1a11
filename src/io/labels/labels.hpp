#pragma once

#include <filesystem>
#include <vector>

#include "io/file/input_file.hpp"
#include "io/labels/class_names.hpp"
#include "io/labels/readings.hpp"

namespace cnn {

/// Takes labels.bin, an array, a list or a table. If `only_headed`, a table gives no labels unless
/// a heading says that it has them.
LabelReadings read_labels(const InputFile& file, const ClassIndex& classes,
                          const LabelledImages& images, bool only_headed = false);

void write_labels(const std::filesystem::path& path, const std::vector<int>& labels);

}  // namespace cnn
