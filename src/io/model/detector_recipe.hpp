#pragma once

#include "cnn/box_labels.hpp"
#include "graph/decoding.hpp"
#include "graph/model_data.hpp"
#include "io/images/picture_fit.hpp"

namespace cnn {

/// What a detector's own library does before and after the network, as far as the user and the
/// model's files have not said otherwise.
struct DetectorRecipe {
  HeadLayout layout;
  DetectorClasses classes;
  DetectOptions options;
  Preparation preparation;
  FitManner manner;
  bool clips = false;  ///< Boxes end at the picture's edges.
  float shown_score = 0;
};

/// Also gives `model` the preparation and the normalisation that it lacks.
DetectorRecipe adopt_recipe(ModelData& model, const HeadLayout& layout,
                            const DetectOptions& options);

/// The inputs that some detectors take beside the picture.
inline constexpr std::string_view mask_input = "pixel_mask";
inline constexpr std::string_view sizes_input = "orig_target_sizes";

}  // namespace cnn
