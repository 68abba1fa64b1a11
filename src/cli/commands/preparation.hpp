#pragma once

#include "cnn/dataset.hpp"
#include "cnn/model.hpp"
#include "options.hpp"

namespace cnn::cli {

/// The model with --preprocess applied, and then the options that override parts of it.
Model with_picture_options(Model model, const Options& options);

/// Adds a warning for each of those options that does nothing to the dataset's images.
void warn_of_idle_picture_options(const Options& options, Dataset& dataset);

}  // namespace cnn::cli
