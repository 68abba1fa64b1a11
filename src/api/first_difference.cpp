#include <algorithm>
#include <cmath>

#include "cnn/workbench.hpp"
#include "core/fail.hpp"
#include "graph/model_data.hpp"
#include "reference/slips.hpp"

namespace cnn {
namespace {

/// NaN is never near, and an infinity is near itself alone.
bool is_near(double ours, double theirs, double bound) {
  return ours == theirs || (std::isfinite(ours) && std::abs(ours - theirs) <= bound);
}

/// A sum's rounding errors follow the sizes of its terms, so a value near zero is judged by its
/// neighbours' size: a few times their median, which no outlier moves.
double usual_size(const auto& values) {
  std::vector<double> sizes;
  for (const double value : values) {
    if (value != 0 && std::isfinite(value)) sizes.push_back(std::abs(value));
  }
  if (sizes.empty()) return 0;
  const auto median = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::ranges::nth_element(sizes, median);
  return std::min(4 * *median, std::ranges::max(sizes));
}

/// How far each of one image's values may be off. A channel, row or column of small values, such as
/// the scores beside a detector's boxes, is judged by its own size. One with zeros is not: what is
/// left of it may be the tips of large sums.
std::vector<double> bounds_for(const auto& values, const Dims& dims, double tolerance) {
  constexpr std::size_t fewest_to_tell = 8;
  std::vector<double> bounds(values.size(), usual_size(values));
  std::size_t stride = values.size();
  for (const std::size_t slices : dims) {
    stride /= slices;
    if (stride == 0 || values.size() / slices < fewest_to_tell) continue;
    std::vector<double> largest(slices);
    std::vector<bool> has_zero(slices);
    for (std::size_t at = 0; at < values.size(); ++at) {
      const std::size_t slice = at / stride % slices;
      largest[slice] = std::max<double>(largest[slice], std::abs(values[at]));
      if (values[at] == 0) has_zero[slice] = true;
    }
    for (std::size_t at = 0; at < values.size(); ++at) {
      const std::size_t slice = at / stride % slices;
      if (!has_zero[slice]) bounds[at] = std::min(bounds[at], largest[slice]);
    }
  }
  for (std::size_t at = 0; at < values.size(); ++at)
    bounds[at] = tolerance * std::max<double>(bounds[at], std::abs(values[at]));
  return bounds;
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
    const HostTensor floats = inputs.at(input.name).as(ValueType::float32);
    const auto values = floats.values<float>().subspan(input.batched ? image * size : 0, size);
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
    const std::vector<double> bounds = bounds_for(values, output.dims, tolerance);
    const auto agree = [&](const std::vector<double>& others) {
      if (others.size() != values.size()) return false;
      for (std::size_t at = 0; at < others.size(); ++at) {
        if (!is_near(values[at], others[at], bounds[at])) return false;
      }
      return true;
    };
    if (agree(as_given)) return true;
    return was_turned = agree(turned);
  };
  std::vector<std::string> slips;
  if (!matches(ours)) {
    slips = reference::find_slips(graph, std::move(inputs), output.value,
                                  [&](const Maps& maps) { return matches(maps.values); });
  }
  if (was_turned) slips.emplace_back("the channels are last, [y][x][channel], and should be first");
  return slips;
}

/// How many values lie further apart than their bounds, and where the first of those is.
std::pair<std::size_t, std::size_t> misses(std::span<const float> ours,
                                           std::span<const float> theirs,
                                           std::span<const double> bounds) {
  std::size_t count = 0;
  std::size_t first = 0;
  for (std::size_t at = 0; at < ours.size(); ++at) {
    if (!is_near(ours[at], theirs[at], bounds[at]) && count++ == 0) first = at;
  }
  return {count, first};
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
    const HostTensor result = outputs.at(output.name).as(ValueType::float32);
    const HostTensor dump = dumps.at(output.name).as(ValueType::float32);
    const std::span<const float> ours = result.values<float>();
    const std::span<const float> theirs = dump.values<float>();
    const std::size_t each = graph.shape_of(output.value).size();
    const bool images_lie_whole = output.batch_run == 0 || std::cmp_equal(output.batch_run, each);
    if (theirs.empty() || theirs.size() % each != 0 ||
        (!images_lie_whole && theirs.size() != ours.size())) {
      fail("the dump of {} has {} values, and the layer has {} for each of {} image(s)",
           output.name, theirs.size(), each, ours.size() / each);
    }

    LayerDifference found{.layer = output.name, .compared = std::min(theirs.size(), ours.size())};
    const std::size_t run = images_lie_whole ? each : found.compared;
    std::size_t first = 0;
    for (std::size_t start = 0; start < found.compared; start += run) {
      const std::vector<double> bounds = bounds_for(
          ours.subspan(start, run), images_lie_whole ? output.dims : result.shape, tolerance);
      const auto [count, at] = misses(ours.subspan(start, run), theirs.subspan(start, run), bounds);
      if (found.differing == 0) first = start + at;
      found.differing += count;
    }
    if (found.differing == 0) continue;
    found.place = place_of(first, result.shape);
    found.ours = ours[first];
    found.theirs = theirs[first];
    if (!images_lie_whole) return found;
    const std::size_t image = first / each;
    found.slips =
        explain(graph, output, inputs_of_image(graph, inputs, image),
                ours.subspan(image * each, each), theirs.subspan(image * each, each), tolerance);
    return found;
  }
  return std::nullopt;
}

}  // namespace cnn
