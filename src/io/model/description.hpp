#pragma once

#include <string>
#include <string_view>

#include "graph/model_data.hpp"

namespace cnn {

/// Makes a model, still without parameters, from the JSON of docs/formats.md.
ModelData parse_description(std::string_view text);

/// The JSON for all of a model but its parameters.
std::string describe(const ModelData& model);

}  // namespace cnn
