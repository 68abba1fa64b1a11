#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cnn/dataset.hpp"
#include "cnn/metrics.hpp"
#include "cnn/model.hpp"
#include "cnn/session.hpp"
#include "options.hpp"
#include "output/table.hpp"

namespace cnn::cli {

/// One device's part in a run.
struct DeviceShare {
  DeviceInfo device;
  std::string path;
  int batch = 0;
  std::size_t device_bytes = 0;
  std::size_t images = 0;
  std::vector<StepInfo> steps;
};

/// A finished run of the main job.
struct Summary {
  Model model;
  Dataset dataset;
  std::string labels_matched;  ///< How each image got its label, if there are labels.
  Precision precision = Precision::fp32;
  double setup_seconds = 0;
  Results results;
  std::vector<UnreadImage> unread;  ///< What --skip-bad passed over.
  std::vector<DeviceShare> shares;
  std::optional<Metrics> metrics;         ///< If there are labels.
  std::optional<std::size_t> mismatches;  ///< With the answer file, if there was one.

  /// The share with most images, whose plan and profile stand for the run's.
  [[nodiscard]] const DeviceShare& busiest() const;
  [[nodiscard]] const std::string& name_of(int label) const;
  /// Its file and folder, or else its index.
  [[nodiscard]] std::string name_of_image(std::size_t image) const;
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// Preparation, device, accuracy and times, as rows of a name and a value.
  [[nodiscard]] Table facts() const;
};

void print_summary(const Summary& summary, const Options& options);
void print_summary_as_json(const Summary& summary, const Options& options);

}  // namespace cnn::cli
