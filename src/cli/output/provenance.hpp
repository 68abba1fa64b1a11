#pragma once

#include "options.hpp"
#include "output/json.hpp"
#include "output/table.hpp"

namespace cnn::cli {

/// What was run: "model", "weights", "data", "algorithm" and "version". `usual_data` stands for no
/// --images.
Json provenance_json(const Options& options, std::string_view usual_data = "the bundled sample");
/// Those of them that `run` has, as rows of a name and a value.
std::vector<Row> provenance_rows(const Json& run);

}  // namespace cnn::cli
