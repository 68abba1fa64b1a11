#include "output/provenance.hpp"

#include <fmt/ranges.h>

#include "cnn/version.hpp"

namespace cnn::cli {
namespace {

std::string named(const std::filesystem::path& path, std::string_view otherwise) {
  return std::string(path.empty() ? otherwise : path.native());
}

}  // namespace

Json provenance_json(const Options& options, std::string_view usual_data) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string> data(options.dataset.images.begin(), options.dataset.images.end());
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
  return {{"model", named(options.model, describes_itself ? options.weights.native() : "VGG-16")},
          {"weights", named(options.weights, named(options.model, "bundled"))},
          {"data", fmt::format("{}", fmt::join(data, ", "))},
          {"algorithm",
           named(options.session.kernel_file, algorithm.empty() ? "automatic" : algorithm)},
          {"version", version()}};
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
