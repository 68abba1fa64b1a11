#include "commands/preparation.hpp"

#include "cnn/error.hpp"

namespace cnn::cli {

Model with_picture_options(Model model, const Options& options) {
  const auto put_blue_first = [&] {
    Preparation preparation = model.preparation();
    preparation.bgr |= options.bgr;
    model = model.with_preparation(preparation);
  };
  put_blue_first();  // The ImageNet recipe orders its means by it.
  if (!options.preprocess.empty()) model = model.with_preprocessing_from(options.preprocess);
  put_blue_first();
  Preparation preparation = model.preparation();
  if (options.stretch) preparation.stretch();
  if (options.resize) preparation.crop_from(*options.resize);
  if (options.letterbox) preparation.letterbox(*options.letterbox);
  if (options.interpolation) preparation.interpolation = options.interpolation;
  if (options.floats) model = model.with_floats(*options.floats);
  return model.with_preparation(preparation).with_normalisation(options.mean, options.deviation);
}

bool has_picture_options(const Options& options) {
  return !options.preprocess.empty() || !options.mean.empty() || !options.deviation.empty() ||
         options.resize || options.letterbox || options.interpolation || options.bgr;
}

void refuse_idle_picture_options(const Options& options, const Dataset& dataset) {
  const Shape shape = dataset.images->shape();
  if (options.resize && dataset.files.empty() && options.calibration.empty() &&
      *options.resize != std::min(shape.height, shape.width)) {
    throw InputError(
        "--resize is for picture files, and arrays and batches are never resized; leave it out");
  }
  const bool are_floats = dataset.images->pixel_type() == PixelType::float32;
  if (are_floats && options.bgr && !options.floats)
    throw InputError("--bgr would not reorder floats that are already prepared", Missing::floats);
}

}  // namespace cnn::cli
