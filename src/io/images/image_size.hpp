#pragma once

#include "cnn/dataset.hpp"
#include "cnn/preparation.hpp"

namespace cnn {

/// For each file that can be read: `open`, with each size that is 0 taken from its images, or for a
/// picture from the size that it is resized to. Throws an InputError if one does not tell.
std::vector<std::pair<std::filesystem::path, Shape>> shapes_of_files(
    const DatasetOptions& options, const Shape& open, const Preparation& preparation);

/// Throws an InputError if they differ.
Shape common_shape(std::span<const std::pair<std::filesystem::path, Shape>> shapes);

}  // namespace cnn
