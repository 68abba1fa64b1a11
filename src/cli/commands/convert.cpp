#include <fmt/format.h>

#include "cnn/error.hpp"
#include "commands/commands.hpp"
#include "commands/inputs.hpp"
#include "commands/preparation.hpp"

namespace cnn::cli {
namespace {

bool is_onnx(const Options& options) {
  return options.model.extension() == ".onnx" || options.weights.extension() == ".onnx";
}

void convert_weights(const Options& options, const Model& model) {
  check_outputs(options);
  if (!options.calibration.empty() && options.output.extension() != ".safetensors") {
    throw InputError(options.output.string() + ": only .safetensors can store a calibration");
  }
  // The library compares an ONNX model with the network that raw weights are read as.
  if (has_picture_options(options) && !is_onnx(options) &&
      options.output.extension() != ".safetensors") {
    throw InputError(options.output.string() +
                     ": only .safetensors can store how pictures are prepared");
  }
  const Model stored = calibrated(model, options);
  stored.save(options.output, options.weight_type);
  if (const auto& report = stored.calibration())
    fmt::print("Calibration: {}\n", to_string(*report));
  fmt::print(stderr, "wrote the weights to {}\n", options.output.string());
}

void convert_images(Options options, const Model& model) {
  const bool with_labels = !options.labels_output.empty();
  options.dataset.labelled &= with_labels;
  const Dataset dataset = load_dataset(options, model);
  if (with_labels && dataset.labels.empty()) {
    throw InputError("--labels-output needs CIFAR-10 batches, class folders or --labels");
  }
  check_outputs(options, dataset);
  // What the files leave open is lost in a labels.bin, so the model must settle it now.
  if (dataset.labels_need_predictions())
    dataset.check_labels(Session(model, session_for(model, options)).classify(*dataset.images));
  save_images(options.output, *dataset.images, model);
  fmt::print(stderr, "wrote {} images to {}\n", dataset.images->size(), options.output.string());
  if (with_labels) {
    save_labels(options.labels_output, dataset.labels);
    fmt::print(stderr, "wrote their labels to {}\n", options.labels_output.string());
  }
}

/// Raw floats under the name of another format would mislead whatever reads them next.
void refuse_misleading_name(const std::filesystem::path& path, bool for_images) {
  const std::string extension = path.extension().string();
  if (extension == ".npy" || extension == ".json" || extension == ".onnx" || extension == ".csv" ||
      extension == ".txt" || (for_images && extension == ".safetensors")) {
    throw InputError(fmt::format(
        "{}: convert writes raw .bin files, and weights also as .safetensors", path.string()));
  }
}

}  // namespace

ExitStatus run_convert(const Options& options) {
  const bool for_images = !options.dataset.images.empty();
  refuse_misleading_name(options.output, for_images);
  refuse_misleading_name(options.labels_output, for_images);
  const Model model = load_model(options);
  if (for_images) {
    convert_images(options, model);
  } else {
    convert_weights(options, model);
  }
  return ExitStatus::success;
}

}  // namespace cnn::cli
