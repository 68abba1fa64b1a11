#pragma once

#include "cnn/dataset.hpp"
#include "cnn/preparation.hpp"

namespace cnn {

/// `open`, with each size that is 0 taken from the images, or for pictures from the size that they
/// are resized to. Throws an InputError if they do not tell, or differ.
Shape shape_of_images(const DatasetOptions& options, const Shape& open,
                      const Preparation& preparation);

}  // namespace cnn
