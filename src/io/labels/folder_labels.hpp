#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/labels/class_names.hpp"

namespace cnn {

struct FolderLabels {
  std::vector<std::optional<int>> labels;  ///< One for each picture.
  std::string how;
  std::vector<std::string> warnings;
};

/// Labels pictures by the folders that they lie in: by the names of those, or else by their
/// numbers or their order, where there is one for each class.
FolderLabels label_by_folder(std::span<const std::filesystem::path> pictures,
                             const ClassIndex& classes);

}  // namespace cnn
