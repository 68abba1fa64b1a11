#pragma once

#include <span>
#include <vector>

#include "cnn/detections.hpp"
#include "cnn/tensor.hpp"
#include "io/model/detector_recipe.hpp"

namespace cnn {

/// The final boxes that one run gave for some images.
class FoundBoxes {
 public:
  FoundBoxes(const NamedTensors& outputs, std::size_t images, Extent input,
             const DetectorRecipe& recipe);

  /// Those of one image, in its picture's own pixels. Throws an InputError if the numbers show that
  /// the head was misread.
  [[nodiscard]] std::vector<Detection> in_picture(std::size_t image, Extent size,
                                                  const Placement& placement) const;

 private:
  [[nodiscard]] std::span<const double> values(const HeadColumns& columns, std::size_t image) const;
  /// In the input's pixels.
  [[nodiscard]] std::vector<Detection> read(std::size_t image) const;
  [[nodiscard]] int checked_label(double label) const;
  void check_format(std::span<const Detection> found) const;

  NamedTensors outputs_;  ///< As doubles.
  std::size_t images_;
  Extent input_;
  const DetectorRecipe* recipe_;
  HeadLayout layout_;
};

}  // namespace cnn
