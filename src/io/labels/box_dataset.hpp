#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "cnn/box_labels.hpp"

// Beside open_box_dataset() of cnn/box_labels.hpp.
namespace cnn {

/// The files, and the pictures in the folders. Throws an InputError if a folder has none.
std::vector<std::filesystem::path> pictures_among(std::span<const std::filesystem::path> paths);

/// Each picture's path below the folder that all share, without its extension unless that tells it
/// from another.
std::vector<std::string> short_names(std::span<const std::filesystem::path> pictures);

/// For pictures that no labels give ids: the numbers that they are named by, or else their names.
std::vector<ImageId> ids_from_names(std::span<const std::filesystem::path> pictures);

}  // namespace cnn
