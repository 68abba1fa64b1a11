#pragma once

#include "cnn/calibration_report.hpp"
#include "cnn/images.hpp"
#include "cnn/model.hpp"
#include "cnn/session.hpp"

#pragma GCC visibility push(default)
namespace cnn {

enum class Int8Layers {
  harmless,  ///< The layers that int8 would ruin stay in floats.
  all,       ///< Whatever that does to the results: for timing a network with random weights.
};

/// The model made ready for int8, from what it does with `images` in fp32. Model::calibration()
/// then says how well the two agree. Of the options, only the device and the progress count. Open
/// sizes become those of the images.
Model calibrate(const Model& model, const ImageSource& images, const SessionOptions& options = {},
                Int8Layers layers = Int8Layers::harmless);

}  // namespace cnn
#pragma GCC visibility pop
