#include <algorithm>
#include <cmath>

#include "cnn/workbench.hpp"
#include "core/fail.hpp"
#include "graph/model_data.hpp"
#include "reference/slips.hpp"

namespace cnn {
namespace {

/// NaN is never near.
bool is_near(double ours, double theirs, double bound) { return std::abs(ours - theirs) <= bound; }

double largest_of(const auto& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

std::vector<int> place_of(std::size_t index, const std::vector<int>& shape) {
  std::vector<int> place(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    place[axis] = static_cast<int>(index % shape[axis]);
  return place;
}

/// One image's values, from [y][x][channel] to [channel][y][x].
std::vector<double> channels_first(std::span<const float> values, std::size_t channels) {
  std::vector<double> turned(values.size());
  for (std::size_t at = 0; at < values.size(); ++at)
    turned[at % channels * (values.size() / channels) + at / channels] = values[at];
  return turned;
}

std::vector<Maps> inputs_of_image(const Graph& graph, const NamedTensors& inputs,
                                  std::size_t image) {
  std::vector<Maps> maps;
  for (const GraphInput& input : graph.inputs) {
    const std::size_t size = input.shape.size();
    const auto values =
        std::span(inputs.at(input.name).values).subspan(input.batched ? image * size : 0, size);
    maps.push_back(
        {1, input.shape, channels_first(values, input.channels_last ? input.shape.channels : 1)});
  }
  return maps;
}

/// `ours` and `theirs` are of one image.
std::vector<std::string> explain(const Graph& graph, const GraphOutput& output,
                                 std::vector<Maps> inputs, std::span<const float> ours,
                                 std::span<const float> theirs, double tolerance) {
  const std::vector<double> as_given(theirs.begin(), theirs.end());
  const std::vector<double> turned =
      channels_first(theirs, output.dims.size() > 2 ? output.dims[1] : 1);
  bool was_turned = false;
  const auto matches = [&](const auto& values) {
    const double bound = tolerance * largest_of(values);
    const auto near = [bound](double one, double other) { return is_near(one, other, bound); };
    if (std::ranges::equal(values, as_given, near)) return true;
    return was_turned = std::ranges::equal(values, turned, near);
  };
  std::vector<std::string> slips;
  if (!matches(ours)) {
    slips = reference::find_slips(graph, std::move(inputs), output.value,
                                  [&](const Maps& maps) { return matches(maps.values); });
  }
  if (was_turned) slips.emplace_back("the channels are last, [y][x][channel], and should be first");
  return slips;
}

}  // namespace

std::optional<LayerDifference> first_difference(const Model& model, const NamedTensors& inputs,
                                                const NamedTensors& outputs,
                                                const NamedTensors& dumps, double tolerance) {
  const Model sized = model.sized_for(inputs);
  const Graph& graph = sized.data().graph;
  for (const auto& [name, dump] : dumps) {
    if (!outputs.contains(name)) fail("the model has no output '{}' to compare a dump with", name);
  }
  for (const GraphOutput& output : graph.outputs) {
    if (!dumps.contains(output.name)) continue;
    const HostTensor& ours = outputs.at(output.name);
    const std::vector<float>& theirs = dumps.at(output.name).values;
    const std::size_t each = graph.shape_of(output.value).size();
    const bool images_lie_whole = output.batch_run == 0 || std::cmp_equal(output.batch_run, each);
    if (theirs.empty() || theirs.size() % each != 0 ||
        (!images_lie_whole && theirs.size() != ours.values.size())) {
      fail("the dump of {} has {} values, and the layer has {} for each of {} image(s)",
           output.name, theirs.size(), each, ours.values.size() / each);
    }

    LayerDifference found{.layer = output.name,
                          .compared = std::min(theirs.size(), ours.values.size())};
    const double bound = tolerance * largest_of(std::span(ours.values).first(found.compared));
    std::size_t first = 0;
    for (std::size_t at = 0; at < found.compared; ++at) {
      if (!is_near(ours.values[at], theirs[at], bound) && found.differing++ == 0) first = at;
    }
    if (found.differing == 0) continue;
    found.place = place_of(first, ours.shape);
    found.ours = ours.values[first];
    found.theirs = theirs[first];
    if (!images_lie_whole) return found;
    const std::size_t image = first / each;
    found.slips = explain(graph, output, inputs_of_image(graph, inputs, image),
                          std::span(ours.values).subspan(image * each, each),
                          std::span(theirs).subspan(image * each, each), tolerance);
    return found;
  }
  return std::nullopt;
}

}  // namespace cnn
