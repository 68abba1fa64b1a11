#include "output/provenance.hpp"

#include <fmt/ranges.h>

#include "cnn/version.hpp"

namespace cnn::cli {
namespace {

std::string named(const std::filesystem::path& path, const std::string& otherwise) {
  return path.empty() ? otherwise : path.string();
}

std::string sides_of(Extent size) { return fmt::format("{}x{}", size.height, size.width); }

bool is_normalised_here(const Model& model, const Dataset& dataset) {
  return dataset.images->pixel_type() == PixelType::uint8 ||
         model.floats().value_or(Floats::prepared) != Floats::prepared;
}

Json source_json(const std::string& source) { return source.empty() ? Json() : Json(source); }

}  // namespace

Json provenance_json(const Options& options, std::string_view usual_data) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string> data;
  data.reserve(options.dataset.images.size());
  for (const std::filesystem::path& path : options.dataset.images) data.push_back(path.string());
  if (data.size() > most_named) {
    data[most_named - 1] = fmt::format("and {} more", data.size() - most_named + 1);
    data.resize(most_named);
  }
  if (data.empty()) data.emplace_back(usual_data);
  if (!options.dataset.labels.empty())
    data.push_back("labelled by " + options.dataset.labels.string());

  const bool describes_itself =
      options.weights.extension() == ".safetensors" || options.weights.extension() == ".onnx";
  const std::string& algorithm = options.session.algorithm;
  return {{"model", named(options.model, describes_itself ? options.weights.string() : "VGG-16")},
          {"weights", named(options.weights, named(options.model, "bundled"))},
          {"data", fmt::format("{}", fmt::join(data, ", "))},
          {"algorithm",
           named(options.session.kernel_file, algorithm.empty() ? "automatic" : algorithm)},
          {"version", version()}};
}

std::string model_name(const Options& options) {
  const Json run = provenance_json(options);
  std::string model = run["model"];
  if (run["weights"] == model) return model;
  return model + ", with " + named(options.weights, "the bundled weights");
}

std::string fit_in_words(const Preparation& how, Extent input) {
  const Extent first = how.resize.value_or(input);
  const std::string cropped = first == input ? "" : ", centre cropped to " + sides_of(input);
  const std::string filter =
      how.interpolation ? fmt::format(", {}", to_string(*how.interpolation)) : "";
  switch (how.fit) {
    case Fit::stretch:
      return fmt::format("stretched to {}{}{}", sides_of(first), cropped, filter);
    case Fit::crop:
      return fmt::format("resized to cover {}, centre cropped to {}{}", sides_of(first),
                         sides_of(input), filter);
    case Fit::letterbox:
      return fmt::format("letterboxed to {} on grey {}{}{}", sides_of(first), how.fill, cropped,
                         filter);
    case Fit::unstated:
      break;
  }
  return fmt::format("taken at {}, in their own proportions{}", sides_of(input), filter);
}

Json preparation_json(const Model& model, const Dataset& dataset) {
  const Shape input = dataset.images->shape();
  const bool fitted = !dataset.files.empty();
  std::string fit = fitted ? fit_in_words(model.preparation(), {input.height, input.width}) : "";
  if (const std::size_t sizes = dataset.images->groups().size(); sizes > 0)
    fit = fmt::format("each at its own of {} sizes; the first {}", sizes, fit);
  return preparation_json(model, fit, is_normalised_here(model, dataset));
}

Json preparation_json(const Model& model, const std::string& fit, bool normalised) {
  const bool fitted = !fit.empty();
  const Sources& sources = model.sources();
  return {{"preparation",
           {{"fit", fitted ? Json(fit) : Json()},
            {"fit_source", source_json(fitted ? sources.fit : "")},
            {"mean", normalised ? Json(model.mean()) : Json()},
            {"std", normalised ? Json(model.deviation()) : Json()},
            {"bgr", normalised && model.preparation().bgr},
            {"normalisation_source", source_json(normalised ? sources.normalisation : "")},
            {"class_names_source", source_json(sources.class_names)}}}};
}

std::vector<Row> preparation_rows(const Model& model, const Dataset& dataset) {
  return preparation_rows(model, preparation_json(model, dataset), model.class_names().size());
}

std::vector<Row> preparation_rows(const Model& model, const Json& object, std::size_t classes) {
  const Json& how = object["preparation"];
  const auto credit = [&](const char* key) {
    return how[key].is_null() ? "" : fmt::format(" (from {})", how[key].get<std::string>());
  };
  const auto terms = [](std::vector<double> values) {
    if (std::ranges::count(values, values.front()) == std::ssize(values)) values.resize(1);
    return fmt::format("{:.4g}", fmt::join(values, ","));
  };
  std::vector<Row> rows;
  if (!how["fit"].is_null())
    rows.push_back({"Pictures:", how["fit"].get<std::string>() + credit("fit_source")});
  if (how["mean"].is_null()) {
    rows.push_back({"Pixels:", "floats, taken as already normalised"});
  } else {
    rows.push_back({"Pixels:", fmt::format("{}mean {}, std {}{}", how["bgr"] ? "blue first, " : "",
                                           terms(model.mean()), terms(model.deviation()),
                                           credit("normalisation_source"))});
  }
  if (!how["class_names_source"].is_null())
    rows.push_back({"Classes:", fmt::format("{}{}", classes, credit("class_names_source"))});
  return rows;
}

Json calibration_json(const Model& model, Precision precision) {
  const std::optional<CalibrationReport>& report = model.calibration();
  if (!report || precision != Precision::int8) return Json::object();
  Json figures{{"error", report->error}};
  for (const auto& [name, count] : CalibrationReport::counts) figures[name] = *report.*count;
  return {{"calibration", figures}};
}

std::vector<Row> provenance_rows(const Json& run) {
  std::vector<Row> rows;
  for (const auto& [key, title] : {std::pair{"model", "Model:"},
                                   {"weights", "Weights:"},
                                   {"data", "Data:"},
                                   {"algorithm", "Algorithm:"},
                                   {"version", "Version:"}}) {
    if (run.contains(key)) rows.push_back({title, run[key]});
  }
  return rows;
}

}  // namespace cnn::cli
