#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/model_data.hpp"
#include "json/json.hpp"

// What exporters note in a model's file. Entries that cannot be understood are passed over.
namespace cnn {

using Metadata = std::map<std::string, std::string>;

inline constexpr const char* metadata_source = "the model's metadata";

/// A list of names, or an object of names by their numbers.
std::vector<std::string> names_in_json(const Json& value);

bool puts_blue_first(const Metadata& metadata);

/// The class names, from a JSON or Python list or dictionary, or from lines or a row of names.
std::vector<std::string> names_in(const Metadata& metadata);

/// From a mean and a deviation, or else from ONNX's own nominal range of pixels.
std::optional<Normalisation> normalisation_in(const Metadata& metadata, int channels);

}  // namespace cnn
