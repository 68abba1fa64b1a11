#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cnn/preparation.hpp"
#include "json/json.hpp"

namespace cnn {

/// What a model's own library does to a picture.
struct PreprocessConfig {
  Preparation preparation;
  /// On the 0..1 scale, in the order of the model's channels.
  std::vector<double> mean{0};
  std::vector<double> deviation{1};

  /// That of the result, unless it depends on the picture.
  [[nodiscard]] std::optional<Extent> size() const;
};

/// What a model takes, with 0 for a size that is open.
struct PreprocessTarget {
  Shape input;
  bool resized = false;    ///< The user chose its size, which a file's own then gives way to.
  std::string model_type;  ///< From Transformers' config.json, for a file that names no class.
};

/// Takes Transformers' preprocessor_config.json or timm's config.json. Throws an InputError for a
/// step that cannot be followed.
PreprocessConfig read_preprocess_config(const Json& root, const PreprocessTarget& target);
PreprocessConfig parse_preprocess_config(std::string_view text, const Shape& input);

/// torchvision's usual recipe: 256 pixels cropped to 224, or that share at any other size.
PreprocessConfig imagenet_recipe(const Shape& input);

double to_positive_number(const Json& value);
/// One number, or one for each channel.
std::vector<double> to_config_numbers(const Json& value);
/// The size of which `size` is the share `kept`.
Extent before_crop(Extent size, double kept);

}  // namespace cnn
