#pragma once

#include <string_view>

#include "io/model/preprocess_config.hpp"

namespace cnn {

/// Whether a preprocessor's file is about pictures, and not about sound or text.
bool is_image_processor(const Json& file);

/// Reads a preprocessor_config.json as Transformers does, with its class's defaults for all that it
/// leaves out. `model_type` stands in for a class that it does not name.
PreprocessConfig read_image_processor(const Json& file, std::string_view model_type);

}  // namespace cnn
