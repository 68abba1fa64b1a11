#pragma once

#include <filesystem>

namespace cnn::test {

/// Reads COCO's labels, and measures their own boxes against them.
void parse_coco(const std::filesystem::path& path);
/// Reads the file as a picture's boxes, or else as a data set's YAML file.
void parse_yolo(const std::filesystem::path& path);

}  // namespace cnn::test
