#pragma once

#include "cnn/dataset.hpp"

namespace cnn {

/// `open`, with each size that is 0 taken from the images. Throws an InputError if they do not
/// tell, or differ.
Shape shape_of_images(const DatasetOptions& options, const Shape& open);

}  // namespace cnn
