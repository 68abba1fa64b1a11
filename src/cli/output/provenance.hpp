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

/// The model and its weights, in words.
std::string model_name(const Options& options);

/// An object with the member "preparation": how the images became the model's input, and what said
/// so.
Json preparation_json(const Model& model, const Dataset& dataset);
/// `fit` is in words, and empty if there are no pictures.
Json preparation_json(const Model& model, const std::string& fit, bool normalised);
/// The same in words, as rows of a name and a value.
std::vector<Row> preparation_rows(const Model& model, const Dataset& dataset);
std::vector<Row> preparation_rows(const Model& model, const Json& object, std::size_t classes);
std::string fit_in_words(const Preparation& how, Extent input);

/// An object with the member "calibration", or an empty one unless the run was in calibrated int8.
Json calibration_json(const Model& model, Precision precision);

}  // namespace cnn::cli
