#include "io/model_file.hpp"

#include "graph/check.hpp"
#include "io/description.hpp"
#include "io/file_error.hpp"
#include "io/limits.hpp"
#include "io/raw_weights.hpp"
#include "io/safetensors.hpp"

namespace cnn {
namespace {

Graph read_description(const std::filesystem::path& path) {
  const std::string text = InputFile(path).contents(limits::json_bytes);
  return within(path.string(), [&] { return parse_description(text); });
}

}  // namespace

Graph read_model(const std::filesystem::path& weights, const std::filesystem::path& description,
                 const std::filesystem::path& usual_description) {
  std::optional<Graph> network;
  if (!description.empty()) network = read_description(description);

  const InputFile file(weights);
  Graph graph;
  if (is_safetensors(file)) {
    graph = read_safetensors(file, std::move(network));
  } else {
    graph = network ? std::move(*network) : read_description(usual_description);
    read_raw_weights(file, graph);
  }
  const std::string files = description.empty()
                                ? file.name()
                                : fmt::format("{} with {}", description.string(), file.name());
  within(files, [&] { check_complete(graph); });
  return graph;
}

void write_model(const std::filesystem::path& path, const Graph& graph, WeightType type) {
  OutputFile file(path);
  if (extension_of(path) == ".safetensors") {
    write_safetensors(file, graph, type);
  } else if (type == WeightType::float32) {
    write_raw_weights(file, graph);
  } else {
    fail("{}: raw weights are float32; int8 needs a .safetensors file", path.string());
  }
  file.commit();
}

}  // namespace cnn
