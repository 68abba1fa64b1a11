#include "commands/inputs.hpp"

#include <algorithm>
#include <array>

#include "cnn/bundled.hpp"
#include "cnn/calibrate.hpp"
#include "cnn/error.hpp"
#include "cnn/output_file.hpp"
#include "cnn/team.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

Model load_unchanged_model(const Options& options) {
  if (!options.weights.empty()) return Model::load(options.weights, options.model);
  if (options.model.empty()) return Model::bundled();
  for (const char* standalone : {".safetensors", ".onnx", ".ONNX"}) {
    if (options.model.extension() == standalone) return Model::load(options.model);
  }
  throw InputError(options.model.string() +
                   ": --model takes an .onnx file, or a JSON description that needs --weights");
}

auto outputs_of(const Options& options) {
  return std::array{options.output, options.logits, options.labels_output, options.report,
                    options.trace};
}

}  // namespace

Model load_model(const Options& options) {
  Model model = load_unchanged_model(options);
  cnn::check_outputs(outputs_of(options), model.onnx_files());
  if (!options.mean.empty() || !options.deviation.empty()) {
    model = model.with_normalisation(options.mean, options.deviation);
  }
  return options.classes.empty() ? model : model.with_class_names_from(options.classes);
}

Dataset load_dataset(const Options& options, const Model& model) {
  DatasetOptions wanted = options.dataset;
  if (wanted.images.empty()) wanted.images = {bundled::sample()};
  Dataset dataset = open_dataset(wanted, model);
  if (dataset.images->pixel_type() == PixelType::float32 &&
      !(options.mean.empty() && options.deviation.empty())) {
    dataset.warnings.emplace_back("--mean and --std do nothing: floats are already normalised");
  }
  if (dataset.images->pixel_type() == PixelType::uint8 && model.normalisation_is_assumed()) {
    dataset.warnings.emplace_back(assumed_normalisation);
  }
  print_warnings(dataset.warnings);
  return dataset;
}

Model calibrated(const Model& model, const Options& options) {
  if (options.calibration.empty()) return model;
  DatasetOptions wanted{.images = options.calibration, .format = options.dataset.format};
  wanted.count = std::min(options.calibration_count, open_dataset(wanted, model).images->size());
  const std::string& selector = options.session.device;
  const int device = (selector == "all" ? find_device() : find_devices(selector).front()).index;
  return calibrate(model, *open_dataset(wanted, model).images,
                   {.device = std::to_string(device), .progress = progress_bar()});
}

void check_outputs(const Options& options, const Dataset& dataset) {
  std::vector inputs{options.weights,        options.model,         options.classes,
                     options.dataset.labels, options.expect,        options.session.tuning_file,
                     bundled::weights(),     bundled::description()};
  inputs.insert(inputs.end(), options.dataset.images.begin(), options.dataset.images.end());
  inputs.insert(inputs.end(), options.calibration.begin(), options.calibration.end());
  inputs.insert(inputs.end(), dataset.files.begin(), dataset.files.end());
  inputs.insert(inputs.end(), options.saved_results.begin(), options.saved_results.end());
  cnn::check_outputs(outputs_of(options), inputs);
}

}  // namespace cnn::cli
