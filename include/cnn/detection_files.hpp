#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "cnn/box_labels.hpp"
#include "cnn/detections.hpp"
#include "cnn/output_file.hpp"
#include "cnn/picture.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// Writes COCO's results format. With labels it has their ids, and leaves out the classes that they
/// lack. Otherwise a picture's id comes from its name, and a category's is the model's own number.
void save_detections(const std::filesystem::path& path, const Detections& detections,
                     const BoxLabels* labels = nullptr);

struct DrawnBox {
  Box box;
  std::array<std::uint8_t, 3> colour{};
  std::string caption;  ///< Its letters are drawn without their accents, and other scripts not.
};

/// In RGB, as a viewer shows a picture that has alpha: without the pixels that it hides.
Picture on_white(const Picture& picture);

/// The same with boxes, later ones over earlier ones. It is first shrunk if a side is above
/// `longest`.
Picture with_boxes(const Picture& picture, std::span<const DrawnBox> boxes, int longest = 1 << 30);

/// In the colour of its class, with its name and its score.
DrawnBox drawn(const Detection& detection, const Detections& detections);
/// Those that are shown, with the likeliest last.
std::vector<DrawnBox> drawn(const DetectedPicture& picture, const Detections& detections);

/// A PNG file in `folder` for each picture, named after it and laid out as their own folders are.
std::vector<std::filesystem::path> drawing_paths(const std::filesystem::path& folder,
                                                 std::span<const std::filesystem::path> pictures);
/// What check_outputs() should be given for those. A folder that is yet to be made stands for its
/// files.
std::vector<PlannedOutput> planned_drawings(std::span<const std::filesystem::path> paths);
/// Draws each picture file that could be read, with the boxes that are shown.
void save_drawings(std::span<const std::filesystem::path> paths, const Detections& detections);

}  // namespace cnn
#pragma GCC visibility pop
