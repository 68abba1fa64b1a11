#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cnn/window.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// In pixels from the top left corner of the upright picture.
struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  [[nodiscard]] double width() const { return right - left; }
  [[nodiscard]] double height() const { return bottom - top; }
};

struct Detection {
  Box box;
  int label = 0;
  float score = 0;
};

struct DetectedPicture {
  std::filesystem::path file;  ///< Empty for a picture in memory.
  Extent size;
  std::vector<Detection> found;  ///< The likeliest first.
  std::string error;             ///< Why it could not be read, if it was skipped.
};

/// What a detector found in some pictures, in their order.
struct Detections {
  std::vector<DetectedPicture> pictures;
  std::vector<std::string> class_names;  ///< Empty if nothing names them.
  /// The least score of the boxes that are drawn. Lower ones are kept only to trace out an AP.
  float shown_score = 0;
  double setup_seconds = 0;
  double seconds = 0;  ///< Wall time from the first picture read to the last box.

  /// The boxes above `shown_score`.
  [[nodiscard]] std::span<const Detection> shown_in(const DetectedPicture& picture) const;
  /// Its name, or else its number.
  [[nodiscard]] std::string name_of(int label) const;
};

/// How a detector's outputs are read. docs/detection.md describes each.
enum class DetectorHead { yolov5, yolov8, yolox, yolox_decoded, detr, rt_detr, final };

/// Takes those names, with a hyphen for an underscore, and "yolo11".
DetectorHead parse_detector_head(std::string_view name);
std::string_view to_string(DetectorHead head);

/// What the four numbers of a model's box are.
struct BoxFormat {
  enum class Order { xyxy, yxyx, xywh, cxcywh };
  Order order = Order::xyxy;
  bool relative = false;  ///< They are shares of the input's sides, and not its pixels.

  bool operator==(const BoxFormat&) const = default;
};

/// Takes the name of an order, with an "n" after it if it is relative.
BoxFormat parse_box_format(std::string_view name);
std::string to_string(BoxFormat format);

/// What is left out is taken from the model, and from the library that its head comes from.
struct DetectOptions {
  std::optional<DetectorHead> head;
  std::optional<BoxFormat> boxes;
  std::optional<float> min_score;  ///< A box's score must be above it.
  std::optional<float> iou;        ///< A box goes if it overlaps a likelier one of its class more.
  std::optional<int> max_boxes;    ///< For each picture.
  bool for_map = false;            ///< Takes the settings with which that library measures mAP.
  bool skip_bad = false;           ///< A picture that cannot be read does not stop the job.

  bool operator==(const DetectOptions&) const = default;
};

}  // namespace cnn
#pragma GCC visibility pop
