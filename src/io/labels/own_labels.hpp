#pragma once

#include "io/labels/class_names.hpp"
#include "io/labels/readings.hpp"

namespace cnn {

/// Joins the labels that images bring: in their own file, in a metadata table or by class folders.
struct OwnLabels {
  LabelReadings all;  ///< It ends with the last image that was given.

  /// `found` has a label for each of the images at `places`, or none.
  void add(const std::vector<std::size_t>& places, const LabelReadings& found);

  /// Gives each picture its row in the nearest of the `tables` above it, or else the class of its
  /// folder: by name, or by number or order where there is one folder for each class.
  void add_pictures(std::span<const std::filesystem::path> pictures,
                    std::span<const std::filesystem::path> tables, const ClassIndex& classes);
};

}  // namespace cnn
