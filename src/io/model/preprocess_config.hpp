#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cnn/preparation.hpp"

namespace cnn {

/// What a model's own library does to a picture.
struct PreprocessConfig {
  Preparation preparation;
  std::optional<Extent> size;  ///< Of the result.
  /// On the 0..1 scale, in the order of the model's channels.
  std::vector<double> mean{0};
  std::vector<double> deviation{1};
};

/// Takes Transformers' preprocessor_config.json or timm's config.json, for a model that takes
/// `input`, whose open sizes are 0. Throws an InputError for a step that cannot be followed.
PreprocessConfig parse_preprocess_config(std::string_view text, const Shape& input);

}  // namespace cnn
