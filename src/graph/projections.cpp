#include "graph/projections.hpp"

#include <map>

#include "graph/memo.hpp"

namespace cnn {
namespace {

/// The next one's tokens then start where every kernel can load them.
constexpr int projection_multiple = 16;

bool can_join(const Layer& first, const Layer& second) {
  const auto* one = std::get_if<Convolution>(&first.operation);
  const auto* other = std::get_if<Convolution>(&second.operation);
  return one != nullptr && other != nullptr && first.inputs == second.inputs &&
         first.clamp == second.clamp && one->window == other->window && one->groups == 1 &&
         other->groups == 1 && one->outputs % projection_multiple == 0;
}

Parameters end_to_end(const Graph& graph, const Parameters& first, const Parameters& second) {
  return remembered(graph.memo, Memo::Key("end to end").of(first, second), [&] {
    std::vector<float> both = *first;
    both.insert(both.end(), second->begin(), second->end());
    return both;
  });
}

void append_outputs(const Graph& graph, Layer& first, const Layer& second) {
  auto& one = std::get<Convolution>(first.operation);
  const auto& other = std::get<Convolution>(second.operation);
  one.outputs += other.outputs;
  one.weights = end_to_end(graph, one.weights, other.weights);
  one.bias = end_to_end(graph, one.bias, other.bias);
  first.shape.channels = one.outputs;
  first.name += "&" + second.name;
}

}  // namespace

Graph with_projections_joined(Graph graph) {
  const std::vector<int> readers = graph.count_readers();
  bool has_joined = false;
  for (Layer& layer : graph.layers) {
    auto* attention = std::get_if<Attention>(&layer.operation);
    if (attention == nullptr) continue;
    std::map<ValueId, std::size_t> own;  // The inputs that it alone reads, and once.
    for (std::size_t input = 0; input < Attention::first_term; ++input) {
      const ValueId value = layer.inputs[input];
      if (!graph.is_input(value) && readers[value] == 1) own[value] = input;
    }
    for (const auto& [value, input] : own) {
      const auto host = std::find_if(own.begin(), own.find(value), [&, at = value](auto& earlier) {
        return layer.inputs[earlier.second] == earlier.first &&
               can_join(graph.layer_of(earlier.first), graph.layer_of(at));
      });
      if (host->first == value) continue;
      attention->starts.at(input).offset += static_cast<int>(graph.shape_of(host->first).size());
      append_outputs(graph, graph.layer_of(host->first), graph.layer_of(value));
      layer.inputs[input] = host->first;
      has_joined = true;
    }
  }
  return has_joined ? graph.pruned() : std::move(graph);
}

}  // namespace cnn
