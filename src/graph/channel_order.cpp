#include "graph/channel_order.hpp"

#include <set>

#include "graph/memo.hpp"

namespace cnn {
namespace {

void take_channel_order(const Graph& graph, Layer& layer, const Layer& before, int growth) {
  auto* convolution = std::get_if<Convolution>(&layer.operation);
  const auto* rearrange = std::get_if<Rearrange>(&before.operation);
  if (convolution == nullptr || rearrange == nullptr || convolution->groups > 1 ||
      convolution->window.size != Extent{} || before.clamp != Range{}) {
    return;
  }
  const Shape from = graph.shape_of(before.inputs.front());
  const auto picked = rearrange->picked_channels(from);
  if (!picked || from.channels > growth * std::ssize(*picked)) return;
  if (convolution->meets_infinity && from.channels > std::ssize(*picked)) return;
  if (std::set(picked->begin(), picked->end()).size() < picked->size()) return;
  const Parameters own = convolution->weights;
  const auto reordered = [&] {
    std::vector<float> weights(std::size_t{1} * convolution->outputs * from.channels);
    for (std::size_t index = 0; index < own->size(); ++index)
      weights[index / picked->size() * from.channels + (*picked)[index % picked->size()]] =
          (*own)[index];
    return weights;
  };
  convolution->weights = remembered(
      graph.memo, Memo::Key("channel order").of(own).with(from.channels).with(*picked), reordered);
  layer.inputs.front() = before.inputs.front();
}

}  // namespace

FusedGraph with_channel_orders(Graph source, int growth) {
  const std::vector<int> readers_before = source.count_readers();
  for (Layer& layer : source.layers) {
    if (const ValueId input = layer.inputs.front(); !source.is_input(input))
      take_channel_order(source, layer, source.layer_of(input), growth);
  }
  const std::vector<int> readers = source.count_readers();
  return rewritten(source, [&](ValueId value, Layer& layer, Graph& /*made*/) {
    const bool is_bypassed = readers[value] == 0 && readers_before[value] > 0;
    return is_bypassed ? std::optional(layer.inputs.front()) : std::nullopt;
  });
}

}  // namespace cnn
