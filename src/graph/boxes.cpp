#include "graph/boxes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/fail.hpp"

namespace cnn {
namespace {

constexpr std::array<std::string_view, 7> detector_head_names{
    "yolov5", "yolov8", "yolox", "yolox-decoded", "detr", "rt-detr", "final"};
constexpr std::array<std::string_view, 4> box_order_names{"xyxy", "yxyx", "xywh", "cxcywh"};

}  // namespace

DetectorHead parse_detector_head(std::string_view name) {
  if (name == "yolo11") return DetectorHead::yolov8;
  const auto index = std::ranges::find(detector_head_names, name) - detector_head_names.begin();
  if (index == std::ssize(detector_head_names))
    fail("expected a head among {}, found '{:.40}'", fmt::join(detector_head_names, ", "), name);
  return static_cast<DetectorHead>(index);
}

std::string_view to_string(DetectorHead head) {
  return detector_head_names.at(static_cast<std::size_t>(head));
}

BoxFormat parse_box_format(std::string_view name) {
  const bool relative = name.ends_with('n');
  const std::string_view order = name.substr(0, name.size() - (relative ? 1 : 0));
  const auto index = std::ranges::find(box_order_names, order) - box_order_names.begin();
  if (index == std::ssize(box_order_names)) {
    fail("expected boxes among {}, with an n after it if they run from 0 to 1; found '{:.40}'",
         fmt::join(box_order_names, ", "), name);
  }
  return {static_cast<BoxFormat::Order>(index), relative};
}

std::string to_string(BoxFormat format) {
  return fmt::format("{}{}", box_order_names.at(static_cast<std::size_t>(format.order)),
                     format.relative ? "n" : "");
}

std::span<const Detection> Detections::shown_in(const DetectedPicture& picture) const {
  const auto is_shown = [&](const Detection& found) { return found.score > shown_score; };
  return {picture.found.begin(), std::ranges::partition_point(picture.found, is_shown)};
}

std::string Detections::name_of(int label) const {
  return label < std::ssize(class_names) ? class_names.at(label) : std::to_string(label);
}

double overlap_of(const Box& found, const Box& labelled, bool crowd) {
  const double across = std::min(found.right, labelled.right) - std::max(found.left, labelled.left);
  const double down = std::min(found.bottom, labelled.bottom) - std::max(found.top, labelled.top);
  if (across <= 0 || down <= 0) return 0;
  const double shared = across * down;
  const double own = found.width() * found.height();
  return shared / (crowd ? own : own + labelled.width() * labelled.height() - shared);
}

Box box_from(const double* numbers, BoxFormat format, Extent unit) {
  using enum BoxFormat::Order;
  const auto [a, b, c, d] = std::array{numbers[0], numbers[1], numbers[2], numbers[3]};
  Box box{a, b, c, d};
  if (format.order == yxyx) box = {b, a, d, c};
  if (format.order == xywh) box = {a, b, a + c, b + d};
  if (format.order == cxcywh) box = {a - c / 2, b - d / 2, a + c / 2, b + d / 2};
  if (!format.relative) return box;
  return {box.left * unit.width, box.top * unit.height, box.right * unit.width,
          box.bottom * unit.height};
}

}  // namespace cnn
