#pragma once

#include "cnn/box_labels.hpp"
#include "graph/decoding.hpp"
#include "graph/model_data.hpp"

namespace cnn {

/// What Ultralytics notes in the files that it exports.
struct UltralyticsNotes {
  bool present = false;
  bool is_rt_detr = false;
  bool has_final_boxes = false;
  std::string task;
  std::optional<Extent> size;  ///< That it was trained at.

  explicit UltralyticsNotes(const std::map<std::string, std::string>& metadata);
};

/// The class names that the user, the file or its configuration gives, and which of them did.
std::pair<std::vector<std::string>, std::string> detector_names(const ModelData& model);

/// Reads the head from the outputs' shapes, the layers that lead to them and the number of class
/// names. Throws an InputError if it is unknown, or could be read in two ways.
HeadLayout read_head(const Graph& graph, const ModelData& model, const DetectOptions& options);

}  // namespace cnn
