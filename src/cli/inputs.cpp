#include "inputs.hpp"

#include <array>

#include "cnn/bundled.hpp"
#include "cnn/error.hpp"
#include "cnn/output_file.hpp"
#include "terminal.hpp"

namespace cnn::cli {
namespace {

Model load_unchanged_model(const Options& options) {
  if (!options.weights.empty()) return Model::load(options.weights, options.model);
  if (options.model.empty()) return Model::bundled();
  if (options.model.extension() == ".safetensors") return Model::load(options.model);
  throw InputError(options.model.string() +
                   ": --model takes a JSON description, and needs --weights");
}

}  // namespace

Model load_model(const Options& options) {
  Model model = load_unchanged_model(options);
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
  print_warnings(dataset.warnings);
  return dataset;
}

void check_outputs(const Options& options, const Dataset& dataset) {
  std::vector inputs{options.weights,        options.model,  options.classes,
                     options.dataset.labels, options.expect, bundled::weights(),
                     bundled::description()};
  inputs.insert(inputs.end(), options.dataset.images.begin(), options.dataset.images.end());
  inputs.insert(inputs.end(), dataset.files.begin(), dataset.files.end());
  cnn::check_outputs(std::array{options.output, options.logits, options.labels_output}, inputs);
}

}  // namespace cnn::cli
