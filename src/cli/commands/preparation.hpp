#pragma once

#include "cnn/dataset.hpp"
#include "cnn/model.hpp"
#include "options.hpp"

namespace cnn::cli {

/// The model with --preprocess applied, and then the options that override parts of it.
Model with_picture_options(Model model, const Options& options);

/// Whether any option changes how the model's images are prepared.
bool has_picture_options(const Options& options);

/// Throws an InputError if an option asks for a change that the dataset's images would not get.
void refuse_idle_picture_options(const Options& options, const Dataset& dataset);

}  // namespace cnn::cli
