#include "commands/inputs.hpp"

#include <algorithm>
#include <array>

#include "cnn/bundled.hpp"
#include "cnn/calibrate.hpp"
#include "cnn/error.hpp"
#include "cnn/output_file.hpp"
#include "cnn/team.hpp"
#include "commands/preparation.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

Model load_unchanged_model(const Options& options) {
  // The wheel's command has put a file in its place.
  if (options.model.string().starts_with("hf:")) {
    throw InputError(options.model.string() +
                     ": only the command of the Python wheel fetches models by name, and this is "
                     "the plain program. Install the wheel with its extra, as cnn_cifar[hub], or "
                     "give an .onnx file");
  }
  if (!options.weights.empty()) return Model::load(options.weights, options.model);
  if (options.model.empty()) return Model::bundled();
  // Those of other frameworks too, so that the library says what works instead.
  for (const char* standalone : {".safetensors", ".onnx", ".ONNX", ".pt", ".pth", ".ckpt", ".h5"}) {
    if (options.model.extension() == standalone) return Model::load(options.model);
  }
  throw InputError(options.model.string() +
                   ": --model takes an .onnx file, or a JSON description that needs --weights");
}

std::array<PlannedOutput, 5> outputs_of(const Options& options, OutputKind kind) {
  return {{{options.output, kind},
           {options.logits, OutputKind::logits},
           {options.labels_output, OutputKind::data},
           {options.report, OutputKind::report},
           {options.trace, OutputKind::trace}}};
}

}  // namespace

Model load_open_model(const Options& options) {
  Model model = load_unchanged_model(options);
  if (!options.scores.empty()) model = model.with_scores(options.scores);
  if (options.head) model = model.with_head(*options.head);
  if (const std::vector<int>& size = options.input_size; !size.empty())
    model = model.with_input_size(size.front(), size.back());
  model = with_picture_options(model, options);
  cnn::check_outputs(outputs_of(options, OutputKind::data), model.onnx_files(), /*force=*/true);
  return options.classes.empty() ? model : model.with_class_names_from(options.classes);
}

Model load_model(const Options& options) {
  Model model = load_open_model(options);
  DatasetOptions images = options.dataset;
  if (images.images.empty()) images.images = options.calibration;
  if (!images.images.empty()) return sized_for_images(images, model);
  if (!model.has_open_sizes()) return model;
  throw InputError(options.model.string() + options.weights.string() +
                       ": the model leaves its input's size open",
                   Missing::input_size);
}

SessionOptions session_for(const Model& model, const Options& options) {
  SessionOptions settings = options.session;
  settings.progress = progress_bar();
  settings.purpose = model.is_classifier() ? Purpose::classify : Purpose::run;
  return settings;
}

Dataset load_dataset(const Options& options, const Model& model) {
  DatasetOptions wanted = options.dataset;
  if (wanted.images.empty()) wanted.images = {bundled::sample()};
  Dataset dataset = open_dataset(wanted, model);
  model.check_images(*dataset.images);
  refuse_idle_picture_options(options, dataset);
  print_warnings(dataset.warnings);
  return dataset;
}

Model calibrated(const Model& model, const Options& options) {
  if (options.calibration.empty()) return model;
  const DatasetOptions wanted{.images = options.calibration,
                              .count = options.calibration_count,
                              .format = options.dataset.format,
                              .labelled = false,

                              .spread = true};
  const std::string& selector = options.session.device;
  const int device = (selector == "all" ? find_device() : find_devices(selector).front()).index;
  return calibrate(model, *open_dataset(wanted, model).images,
                   {.device = std::to_string(device), .progress = progress_bar()},
                   options.all_int8 ? Int8Layers::all : Int8Layers::harmless);
}

void refuse_calibration_of_mixed_sizes(const Options& options) {
  if (options.calibration.empty()) return;
  throw InputError("a calibration holds for one size, and the pictures differ",
                   Missing::input_size);
}

std::vector<std::filesystem::path> input_files(const Options& options, const Dataset& dataset) {
  std::vector inputs{options.weights,    options.model,
                     options.classes,    options.dataset.labels,
                     options.expect,     options.session.tuning_file,
                     bundled::weights(), bundled::description(),
                     options.preprocess, options.session.kernel_file};
  inputs.insert(inputs.end(), options.dataset.images.begin(), options.dataset.images.end());
  inputs.insert(inputs.end(), options.calibration.begin(), options.calibration.end());
  inputs.insert(inputs.end(), dataset.files.begin(), dataset.files.end());
  inputs.insert(inputs.end(), options.saved_results.begin(), options.saved_results.end());
  return inputs;
}

void check_outputs(const Options& options, const Dataset& dataset, OutputKind kind) {
  cnn::check_outputs(outputs_of(options, kind), input_files(options, dataset), options.force);
}

}  // namespace cnn::cli
