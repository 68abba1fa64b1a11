#include "box_parsers.hpp"

#include <stdexcept>

#include "cnn/box_metrics.hpp"
#include "cnn/error.hpp"
#include "io/file/text.hpp"
#include "io/labels/box_categories.hpp"
#include "io/labels/coco_labels.hpp"
#include "io/labels/yolo_labels.hpp"

namespace cnn::test {

void parse_coco(const std::filesystem::path& path) {
  const CocoFile coco = read_coco(InputFile(path));
  find_coco_images(coco.images, {"set/a/7.png", "set/b/7.png", "set/8.png"});
  BoxLabels labels{coco.categories};
  Detections all;
  for (const CocoImage& image : coco.images) {
    labels.pictures.push_back(image.labels);
    DetectedPicture& picture = all.pictures.emplace_back();
    for (const LabelledBox& box : image.labels.boxes)
      picture.found.push_back({box.box, box.category, 0.5F});
  }
  match_categories(labels, {static_cast<int>(labels.categories.size())}, false);
  labels.check(all);
  for (const std::optional<double> figure : evaluate(all, labels).figures) {
    const bool is_share = figure.value_or(0) >= 0 && figure.value_or(0) <= 1;
    if (!is_share) throw std::logic_error("a figure is no share");
  }
}

void parse_yolo(const std::filesystem::path& path) {
  const std::string text = read_text(InputFile(path));
  if (text.find(':') != std::string::npos) {
    parse_yolo_yaml(text);
    return;
  }
  for (const LabelledBox& box : read_yolo_boxes(InputFile(path), false)) {
    const bool is_sound = box.box.width() >= 0 && box.box.height() >= 0 && box.category >= 0;
    if (!is_sound) throw std::logic_error("a box is inside out, or has no class");
  }
}

}  // namespace cnn::test
