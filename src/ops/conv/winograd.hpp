#pragma once

#include <cstddef>
#include <functional>

#include "ops/base/algorithm.hpp"

namespace cnn {

/// What the CPU and GPU forms share. A setting "points" picks the transform of cl/conv/winograd.h.
class Winograd : public Algorithm {
 public:
  [[nodiscard]] std::string obstacle(const Task& task) const override;
  [[nodiscard]] double error_growth() const override { return 16; }

 protected:
  static std::vector<int> possible_points(const Task& task);
  /// The transform that takes the fewest products.
  static int cheapest_points(const Task& task);
  static std::size_t tiles_per_image(const Task& task, int points);

  /// The 32-bit words that a patch's channels take in each plane: floats, or pairs of shorts.
  static int patch_words(const Task& task);

  /// Transformed weights, in panels of [word][panel_width] that lie in the order
  /// [group of panels][plane][panel in its group].
  static Constant transformed_weights(const Task& task, int points, int panel_width,
                                      int group_panels);
};

}  // namespace cnn
