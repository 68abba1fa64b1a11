#include <chrono>

#include "cnn/detection_files.hpp"
#include "cnn/error.hpp"
#include "commands/commands.hpp"
#include "commands/inputs.hpp"
#include "output/detection_report.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

Detector detector_for(const Model& model, const Options& options) {
  DetectOptions detection = options.detection;
  detection.for_map = !options.dataset.labels.empty();
  detection.skip_bad = options.dataset.skip_bad;
  SessionOptions settings = options.session;
  settings.progress = progress_bar();
  return Detector(model, detection, settings);
}

void check_detection_outputs(const Options& options, const DetectionSummary& summary,
                             std::span<const std::filesystem::path> drawings) {
  const std::filesystem::path extension = options.output.extension();
  if (!extension.empty() && extension != ".json" && extension != ".JSON")
    throw InputError(options.output.string() +
                     ": boxes are written as .json, and drawn with --draw");
  std::vector<PlannedOutput> outputs = planned_drawings(drawings);
  outputs.push_back({options.output, OutputKind::detections});
  outputs.push_back({options.report, OutputKind::report});
  std::vector<std::filesystem::path> inputs = input_files(options, {});
  std::ranges::copy(summary.detector.model().onnx_files(), std::back_inserter(inputs));
  if (const auto& labels = summary.dataset.labels)
    std::ranges::copy(labels->files, std::back_inserter(inputs));
  cnn::check_outputs(outputs, inputs, options.force);
}

}  // namespace

ExitStatus run_detect(const Options& options) {
  const auto start = std::chrono::steady_clock::now();
  DetectionSummary summary{detector_for(load_open_model(options), options)};
  summary.dataset = open_box_dataset(options.dataset, summary.detector.classes());
  const auto& [pictures, labels] = summary.dataset;
  std::vector<std::filesystem::path> drawings;
  if (!options.drawings_folder.empty()) drawings = drawing_paths(options.drawings_folder, pictures);
  check_detection_outputs(options, summary, drawings);
  if (!options.calibration.empty()) {
    if (summary.detector.model().has_open_sizes())
      throw InputError("a calibration holds for one size, and the model's is open",
                       Missing::input_size);
    summary.detector = detector_for(calibrated(summary.detector.model(), options), options);
  }

  Detections& found = summary.detections = summary.detector.detect(pictures);
  found.setup_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() -
      found.seconds;
  std::size_t unread = 0;
  for (const DetectedPicture& picture : found.pictures) {
    if (picture.error.empty()) continue;
    fmt::print(stderr, "skipped: {}\n", picture.error);
    ++unread;
  }
  if (unread == pictures.size()) throw InputError("none of the pictures can be read");
  if (labels && labels->has_boxes()) {
    labels->check(found);
    summary.metrics = evaluate(found, *labels);
  }

  if (!options.output.empty()) save_detections(options.output, found, labels ? &*labels : nullptr);
  if (!drawings.empty()) save_drawings(drawings, found);
  if (!options.report.empty()) save_detection_report(options, summary);
  if (options.json) {
    print_detections_as_json(summary, options);
  } else {
    print_detections(summary, options);
  }
  return ExitStatus::success;
}

}  // namespace cnn::cli
