#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "cnn/box_metrics.hpp"
#include "cnn/detection_files.hpp"
#include "cnn/detector.hpp"
#include "cnn/result_files.hpp"
#include "tensors.hpp"

namespace cnn::python {
namespace {

using OptionalText = const std::optional<std::string>&;

void make_options(DetectOptions* options, OptionalText head, OptionalText boxes,
                  std::optional<float> min_score, std::optional<float> iou,
                  std::optional<int> max_boxes, bool for_map, bool skip_bad) {
  new (options) DetectOptions{head ? std::optional(parse_detector_head(*head)) : std::nullopt,
                              boxes ? std::optional(parse_box_format(*boxes)) : std::nullopt,
                              min_score,
                              iou,
                              max_boxes,
                              for_map,
                              skip_bad};
}

void make_dataset(BoxDataset* dataset, const Model& model, const DetectOptions& options,
                  const std::vector<fs::path>& pictures, const fs::path& labels,
                  bool trust_labels) {
  const DatasetOptions wanted{.images = pictures,
                              .labels = labels,
                              .skip_bad = options.skip_bad,
                              .trust_labels = trust_labels};
  new (dataset) BoxDataset(open_box_dataset(wanted, Detector(model, options).classes()));
}

/// COCO's figures by name, and the AP of each category that has boxes.
auto figures_for(const BoxDataset& dataset, const Detections& detections) {
  std::pair<std::map<std::string_view, std::optional<double>>, std::map<std::string, double>>
      figures;
  const BoxLabels& labels = dataset.labels.value();
  if (!labels.has_boxes()) return figures;
  labels.check(detections);
  const BoxMetrics metrics = evaluate(detections, labels);
  for (std::size_t place = 0; const std::string_view name : BoxMetrics::figure_names)
    figures.first[name] = metrics.figures.at(place++);
  for (std::size_t place = 0; const BoxCategory& category : labels.categories) {
    const std::optional<double> ap = metrics.categories[place++].ap;
    if (ap && !figures.second.emplace(category.name, *ap).second)
      figures.second.emplace(category.name + " (" + std::to_string(category.id) + ")", *ap);
  }
  return figures;
}

/// Rows of four sides, a score and a class; the file; the width and the height; and any error.
nb::tuple picture_at(const Detections& detections, std::size_t index) {
  const DetectedPicture& picture = detections.pictures.at(index);
  std::vector<double> rows;
  for (const auto& [box, label, score] : picture.found)
    rows.insert(rows.end(), {box.left, box.top, box.right, box.bottom, score, 1.0 * label});
  const HostTensor table =
      HostTensor::empty({static_cast<int>(picture.found.size()), 6}, ValueType::float64);
  std::ranges::copy(rows, table.writable_values<double>().begin());
  return nb::make_tuple(to_python(table),
                        picture.file.empty() ? nb::none() : nb::cast(picture.file),
                        std::pair(picture.size.width, picture.size.height), as_utf8(picture.error));
}

std::vector<fs::path> files_of(const Detections& detections) {
  std::vector<fs::path> files;
  files.reserve(detections.pictures.size());
  for (const DetectedPicture& picture : detections.pictures) files.push_back(picture.file);
  return files;
}

void save_results(const Detections& detections, const fs::path& path, const BoxDataset* dataset,
                  bool force) {
  const BoxLabels* labels = dataset != nullptr ? &dataset->labels.value() : nullptr;
  std::vector<fs::path> inputs = files_of(detections);
  if (labels != nullptr) std::ranges::copy(labels->files, std::back_inserter(inputs));
  check_outputs(std::array{PlannedOutput{path, OutputKind::detections}}, inputs, force);
  save_detections(path, detections, labels);
}

std::vector<fs::path> draw_into(const Detections& detections, const fs::path& folder, bool force) {
  const std::vector<fs::path> files = files_of(detections);
  const std::vector<fs::path> paths = drawing_paths(folder, files);
  check_outputs(planned_drawings(paths), files, force);
  save_drawings(paths, detections);
  return paths;
}

}  // namespace

void bind_detections(nb::module_& module) {
  const auto optional = nb::arg().none();
  nb::class_<DetectOptions>(module, "DetectOptions")
      .def("__init__", make_options, optional, optional, optional, optional, optional, nb::arg(),
           nb::arg());
  nb::class_<BoxDataset>(module, "BoxDataset")
      .def("__init__", make_dataset, WithoutGil())
      .def_ro("pictures", &BoxDataset::pictures)
      .def("evaluate", figures_for, WithoutGil());
  nb::class_<Detections>(module, "Detections")
      .def_ro("class_names", &Detections::class_names)
      .def_ro("seconds", &Detections::seconds)
      .def("__len__", [](const Detections& all) { return all.pictures.size(); })
      .def("picture", picture_at)
      .def("save", save_results, nb::arg(), optional, nb::arg(), WithoutGil())
      .def("draw", draw_into, WithoutGil());
}

}  // namespace cnn::python
