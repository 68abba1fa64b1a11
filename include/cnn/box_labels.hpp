#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cnn/dataset.hpp"
#include "cnn/detections.hpp"

#pragma GCC visibility push(default)
namespace cnn {

struct DetectorClasses {
  int count = 0;                   ///< 0 if the model does not tell.
  std::vector<std::string> names;  ///< Empty if nothing names them.
};

struct BoxCategory {
  std::int64_t id = 0;
  std::string name;
  int label = no_class;  ///< The model's class for it, if it has one.
  bool by_name = false;  ///< Otherwise only a number ties the two together.
};

struct LabelledBox {
  Box box;
  int category = 0;    ///< Its place in BoxLabels::categories.
  bool crowd = false;  ///< It need not be found, and what is found within it is not wrong.
  double area = 0;     ///< Of the object, which decides whether it is small, medium or large.
};

using ImageId = std::variant<std::int64_t, std::string>;

struct LabelledPicture {
  ImageId id;
  std::vector<LabelledBox> boxes;
};

struct BoxLabels {
  std::vector<BoxCategory> categories;
  std::vector<LabelledPicture> pictures;
  std::string matched;                       ///< How pictures and classes were matched, in words.
  std::vector<std::filesystem::path> files;  ///< All that were read.
  bool trusted = false;

  /// A list of test pictures has only ids.
  [[nodiscard]] bool has_boxes() const;
  /// For each class of the model that has a category, its place among them.
  [[nodiscard]] std::map<int, int> categories_by_class() const;
  /// Unless they are trusted, throws an InputError if the detections show that the categories are
  /// other classes of the model than they were taken for.
  void check(const Detections& detections) const;
};

struct BoxDataset {
  std::vector<std::filesystem::path> pictures;
  std::optional<BoxLabels> labels;  ///< In the same order.
};

/// Lists the pictures that the options name. Their labels are COCO's JSON, or for YOLO's text files
/// their folder or the data set's YAML file. Pictures that a COCO file does not list are left out.
BoxDataset open_box_dataset(const DatasetOptions& options, const DetectorClasses& classes);

}  // namespace cnn
#pragma GCC visibility pop
