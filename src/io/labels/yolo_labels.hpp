#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cnn/box_labels.hpp"
#include "io/file/input_file.hpp"

namespace cnn {

/// What a data set says of all its text files.
struct YoloClasses {
  std::vector<std::string> names;
  bool has_keypoints = false;
  std::filesystem::path file;  ///< Empty if none was found.
};

/// Reads only `names` and `kpt_shape`.
YoloClasses parse_yolo_yaml(std::string_view text);
/// Takes a YAML file, or one name a line.
YoloClasses read_yolo_classes(const std::filesystem::path& path);
/// Looks for such a file in a folder of labels, and in the two above it.
YoloClasses find_yolo_classes(const std::filesystem::path& folder);

/// The boxes are shares of the picture's sides, and each category is the line's own number. An
/// outline gives the box around it.
std::vector<LabelledBox> read_yolo_boxes(const InputFile& file, bool has_keypoints);

/// The text file of each picture, or an empty path for one without objects. `labels` is a folder, a
/// data set's YAML file, or the text file of one picture.
std::vector<std::filesystem::path> find_yolo_files(
    const std::filesystem::path& labels, const std::vector<std::filesystem::path>& pictures);

}  // namespace cnn
