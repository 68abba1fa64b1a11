#pragma once

#include "cnn/images.hpp"
#include "cnn/model.hpp"
#include "cnn/session.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// The model with the activation ranges that int8 needs: the least and the largest value of each
/// layer over `images`, run in fp32. Of the options, only the device and the progress count.
/// Open sizes become those of the images.
Model calibrate(const Model& model, const ImageSource& images, const SessionOptions& options = {});

}  // namespace cnn
#pragma GCC visibility pop
