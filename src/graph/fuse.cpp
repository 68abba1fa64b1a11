#include "graph/fuse.hpp"

#include <algorithm>

namespace cnn {
namespace {

void lower_dense(Layer& layer, const Shape& input) {
  if (const auto* dense = std::get_if<Dense>(&layer.operation)) {
    layer.operation = Convolution{.outputs = dense->outputs,
                                  .window = {.size = {input.height, input.width}},
                                  .weights = dense->weights,
                                  .bias = dense->bias};
  }
}

bool is_residual_sum(const Graph& graph, const Layer& layer) {
  const auto* arithmetic = std::get_if<Arithmetic>(&layer.operation);
  return arithmetic != nullptr && arithmetic->kind == Arithmetic::Kind::add &&
         graph.shape_of(layer.inputs[0]) == graph.shape_of(layer.inputs[1]);
}

/// Makes `follower` part of `host`, whose output it alone reads, if one kernel can do both.
bool absorb(const Graph& graph, Layer& host, const Layer& follower) {
  auto* convolution = std::get_if<Convolution>(&host.operation);
  if (convolution == nullptr || convolution->pooled || host.inputs.size() > 1) return false;

  const auto* pooling = std::get_if<Pooling>(&follower.operation);
  if (pooling != nullptr && pooling->kind == Pooling::Kind::max && pooling->window == halving_2x2) {
    convolution->pooled = true;
  } else if (is_residual_sum(graph, follower) && host.clamp == Range{}) {
    host.inputs.push_back(std::ranges::min(follower.inputs));
  } else {
    return false;
  }
  host.name += "+" + follower.name;
  host.clamp = host.clamp.then(follower.clamp);
  host.shape = follower.shape;
  host.calibrated = follower.calibrated;
  return true;
}

}  // namespace

std::vector<int> count_readers(const Graph& graph) {
  std::vector<int> readers(graph.layers.size() + 1);
  for (const Layer& layer : graph.layers) {
    for (const ValueId value : layer.inputs) ++readers[value];
  }
  ++readers.back();
  return readers;
}

FusedGraph fuse(const Graph& source) {
  const std::vector<int> readers = count_readers(source);
  FusedGraph fused{source, {0}};
  Graph& graph = fused.graph;
  graph.layers.clear();

  std::vector<ValueId> renamed{0};
  for (Layer layer : source.layers) {
    const auto origin = static_cast<ValueId>(renamed.size());
    for (ValueId& value : layer.inputs) value = renamed[value];
    lower_dense(layer, graph.shape_of(layer.inputs.front()));

    // The latest input is the only one whose layer can see all the others.
    const ValueId latest = std::ranges::max(layer.inputs);
    const bool keeps_output_last = origin != source.output() || latest == graph.output();
    if (latest > 0 && readers[fused.origins[latest]] == 1 && keeps_output_last &&
        absorb(graph, graph.layers[latest - 1], layer)) {
      renamed.push_back(latest);
      fused.origins[latest] = origin;
    } else {
      renamed.push_back(graph.append(std::move(layer)));
      fused.origins.push_back(origin);
    }
  }
  return fused;
}

}  // namespace cnn
