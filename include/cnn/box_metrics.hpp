#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "cnn/box_labels.hpp"
#include "cnn/detections.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// The best precision at a recall of at least 0, 0.01 and so on up to 1.
using PrecisionCurve = std::array<double, 101>;

/// Its figures are empty if it has no boxes.
struct CategoryMetrics {
  std::size_t boxes = 0;     ///< Crowds are not counted.
  std::optional<double> ap;  ///< The mean over overlaps of 0.5, 0.55 and so on up to 0.95.
  std::optional<double> ap50;
  PrecisionCurve curve50{};
  PrecisionCurve curve75{};
};

/// At an overlap of 0.5, among the boxes that are shown.
struct PictureMistakes {
  std::size_t picture = 0;
  std::vector<std::size_t> missed;    ///< Places among its labelled boxes.
  std::vector<std::size_t> spurious;  ///< Places among its detections.
};

struct BoxMetrics {
  /// COCO's twelve, in its order. "mar" is the mean recall with so many boxes of a class.
  static constexpr std::array<std::string_view, 12> figure_names{
      "map",  "map50", "map75",  "map_small", "map_medium", "map_large",
      "mar1", "mar10", "mar100", "mar_small", "mar_medium", "mar_large"};

  /// One is empty if no labelled box is of its size.
  std::array<std::optional<double>, figure_names.size()> figures;
  std::vector<CategoryMetrics> categories;  ///< As in the labels.
  std::vector<PictureMistakes> mistakes;    ///< The worst picture first.

  [[nodiscard]] std::optional<double> map() const { return figures[0]; }
  [[nodiscard]] std::optional<double> map50() const { return figures[1]; }
};

/// As COCO's own evaluation of boxes. Call BoxLabels::check() first.
BoxMetrics evaluate(const Detections& detections, const BoxLabels& labels);

}  // namespace cnn
#pragma GCC visibility pop
