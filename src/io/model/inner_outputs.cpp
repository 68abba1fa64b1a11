#include "io/model/inner_outputs.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "io/file/text.hpp"
#include "io/model/scores.hpp"

namespace cnn {
namespace {

std::vector<Dims> input_dims(const Graph& graph) {
  std::vector<Dims> dims;
  dims.reserve(graph.inputs.size());
  for (const GraphInput& input : graph.inputs) dims.push_back(input.dims);
  return dims;
}

/// For a model that is described layer by layer.
Graph with_named_layers(Graph graph, const std::vector<std::string>& names) {
  const bool all = std::ranges::count(names, all_layers) > 0;
  std::vector<GraphOutput> inner;
  for (ValueId value = graph.first_layer(); value <= graph.last(); ++value) {
    const std::string& name = graph.layer_of(value).name;
    const bool is_there = std::ranges::count(graph.outputs, name, &GraphOutput::name) > 0;
    if (!is_there && (all || std::ranges::count(names, name) > 0))
      inner.push_back(graph.as_output(value, name));
  }
  graph.outputs.insert(graph.outputs.begin(), inner.begin(), inner.end());
  std::ranges::stable_sort(graph.outputs, {}, &GraphOutput::value);
  return graph;
}

}  // namespace

ModelData with_inner_outputs(ModelData model, const std::vector<std::string>& names) {
  if (model.classifier.wishes.output.empty() && model.graph.outputs.size() == 1)
    model.classifier.wishes.output = model.graph.outputs.front().name;
  model.inner_outputs.insert(model.inner_outputs.end(), names.begin(), names.end());
  if (model.graph_for) {
    const std::vector<Dims> dims = input_dims(model.graph);
    return with_dims(std::move(model), dims);
  }
  model.graph = with_named_layers(std::move(model.graph), names);
  require_inner_outputs(model);
  return model;
}

void require_inner_outputs(const ModelData& model) {
  constexpr std::size_t most_listed = 40;
  const auto missing = std::ranges::find_if(model.inner_outputs, [&](const std::string& name) {
    return name != all_layers &&
           std::ranges::count(model.graph.outputs, name, &GraphOutput::name) == 0;
  });
  if (model.is_open() || missing == model.inner_outputs.end()) return;

  const std::vector<std::string> all{std::string(all_layers)};
  const Graph whole = model.graph_for ? model.graph_for(input_dims(model.graph), all)
                                      : with_named_layers(model.graph, all);
  std::vector<std::string> listed;
  for (const GraphOutput& output : whole.outputs) {
    if (listed.size() < most_listed) listed.push_back(excerpt(output.name));
  }
  fail("the model computes no layer {}. Its {} begin: {}", excerpt(*missing), whole.outputs.size(),
       fmt::join(listed, ", "));
}

}  // namespace cnn
