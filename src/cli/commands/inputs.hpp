#pragma once

#include <filesystem>
#include <vector>

#include "cnn/dataset.hpp"
#include "cnn/error.hpp"
#include "cnn/model.hpp"
#include "cnn/output_file.hpp"
#include "options.hpp"

namespace cnn::cli {

/// The model that the options name, or the bundled one, with their changes applied.
Model load_open_model(const Options& options);
/// The same, with any sizes that are still open fixed by the options' images.
Model load_model(const Options& options);

/// The options' settings with a progress bar: for all of a model that is no classifier.
SessionOptions session_for(const Model& model, const Options& options);

/// The images that the options name, or the bundled sample. Prints their warnings.
Dataset load_dataset(const Options& options, const Model& model);

/// The model with activation ranges from the images that --calibration names, if it names any.
Model calibrated(const Model& model, const Options& options);

/// Runs `work`, and puts the picture's name before the message of its InputError.
template <class Work>
auto for_picture(const std::filesystem::path& picture, const Work& work) try {
  return work();
} catch (const InputError& error) {
  throw InputError(picture.string() + ": " + error.what(), error.missing());
}

/// For a job whose pictures differ in size.
void refuse_calibration_of_mixed_sizes(const Options& options);

/// Every file that the options or the dataset read.
std::vector<std::filesystem::path> input_files(const Options& options, const Dataset& dataset);

/// Throws an InputError if one of the options' outputs cannot be written, or would replace an input
/// or a file of another kind. `kind` is that of --output.
void check_outputs(const Options& options, const Dataset& dataset = {},
                   OutputKind kind = OutputKind::data);

}  // namespace cnn::cli
