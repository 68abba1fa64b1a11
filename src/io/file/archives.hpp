#pragma once

#include <filesystem>
#include <optional>

#include "io/file/input_file.hpp"

// Files of images or labels, which may be packed. A gzip file gives what it holds, and an .npz file
// one of its arrays: the one that is named for the role, or x in the path "data.npz:x".
namespace cnn {

InputFile unpack_images(const std::filesystem::path& path);
InputFile unpack_labels(const std::filesystem::path& path);

/// The labels that an .npz file holds for the images at `path`, if it has any.
std::optional<InputFile> unpack_labels_of(const std::filesystem::path& path);

}  // namespace cnn
