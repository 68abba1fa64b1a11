#pragma once

#include <optional>

#include "cnn/box_metrics.hpp"
#include "cnn/detector.hpp"
#include "options.hpp"
#include "output/table.hpp"

namespace cnn::cli {

/// A finished run of detect.
struct DetectionSummary {
  Detector detector;
  BoxDataset dataset;
  Detections detections;
  std::optional<BoxMetrics> metrics;  ///< If the labels have boxes.

  /// Preparation, device, mAP and times, as rows of a name and a value.
  [[nodiscard]] Table facts() const;
  /// COCO's figures by the objects' size.
  [[nodiscard]] Table size_table() const;
  /// The AP of each category that has boxes.
  [[nodiscard]] Table category_table() const;
};

void print_detections(const DetectionSummary& summary, const Options& options);
void print_detections_as_json(const DetectionSummary& summary, const Options& options);

}  // namespace cnn::cli
