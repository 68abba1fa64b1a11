#include "commands/preparation.hpp"

namespace cnn::cli {

Model with_picture_options(Model model, const Options& options) {
  if (!options.preprocess.empty()) model = model.with_preprocessing_from(options.preprocess);
  Preparation preparation = model.preparation();
  if (options.stretch) preparation.stretch();
  if (options.resize) preparation.crop_from(*options.resize);
  if (options.letterbox) preparation.letterbox(*options.letterbox);
  if (options.interpolation) preparation.interpolation = options.interpolation;
  preparation.bgr |= options.bgr;
  return model.with_preparation(preparation);
}

void warn_of_idle_picture_options(const Options& options, Dataset& dataset) {
  if (dataset.files.empty() && (options.resize || options.letterbox || options.interpolation)) {
    dataset.warnings.emplace_back(
        "--resize, --letterbox and --interpolation do nothing: these images are not pictures");
  }
  if (dataset.images->pixel_type() == PixelType::float32 &&
      (options.bgr || !options.preprocess.empty())) {
    dataset.warnings.emplace_back("--bgr and --preprocess do nothing: floats are already prepared");
  }
}

}  // namespace cnn::cli
