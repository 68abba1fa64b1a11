#include "graph/receptive_field.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace cnn {

MapScale MapScale::reduced(std::int64_t lines, std::int64_t per) {
  const std::int64_t common = std::gcd(lines, per);
  return {lines / common, per / common};
}

ReceptiveField::ReceptiveField(Graph graph, MapAxis axis)
    : graph_(std::make_shared<const Graph>(std::move(graph))), axis_(axis) {
  const Shape picture = graph_->inputs.front().shape;
  for (const GraphInput& input : graph_->inputs) {
    const bool is_picture =
        input.shape.height == picture.height && input.shape.width == picture.width;
    reaches_.push_back({.shape = input.shape});
    scales_.push_back({is_picture ? 1 : 0});
  }
  for (const Layer& layer : graph_->layers) {
    std::vector<Shape> inputs(layer.inputs.size());
    std::ranges::transform(layer.inputs, inputs.begin(),
                           [&](ValueId input) { return reaches_[input].shape; });
    LayerReach reach = reach_of(*graph_, layer, inputs, axis);
    if (obstacle_.empty() && !reach.obstacle.empty())
      obstacle_ = fmt::format("its layer {} {}", layer.name, reach.obstacle);
    scales_.push_back(follow(layer, reach));
    reaches_.push_back(std::move(reach));
  }
}

/// That of the latest map of this length, or else the plain ratio.
MapScale ReceptiveField::scale_like(int length) const {
  if (length == 1) return {};
  for (auto value = static_cast<ValueId>(scales_.size()); value-- > 0;) {
    if (scales_[value].lines > 0 && length_of(value) == length) return scales_[value];
  }
  return MapScale::reduced(length, length_of(0));
}

/// Returns the layer's scale, and makes the period suit it.
MapScale ReceptiveField::follow(const Layer& layer, const LayerReach& reach) {
  constexpr std::int64_t longest_period = 1024;
  constexpr std::int64_t longest_guess = 128;
  const auto source =
      std::ranges::find_if(layer.inputs, [&](ValueId input) { return scales_[input].lines > 0; });
  if (!reach.obstacle.empty() || source == layer.inputs.end() ||
      std::holds_alternative<Literal>(layer.operation) ||
      std::holds_alternative<IntegerLiteral>(layer.operation))
    return scale_like(along(axis_, reach.shape));
  const auto [lines, per] = scales_[*source];
  const std::int64_t period =
      std::lcm(period_, MapScale::reduced(lines, per * reach.input_step).per);
  if (period <= (obstacle_.empty() ? longest_period : longest_guess)) {
    period_ = static_cast<int>(period);
  } else if (obstacle_.empty()) {
    obstacle_ = fmt::format("its strides come to {} pixels at its layer {}", period, layer.name);
  }
  if (period_ % period != 0) return scale_like(along(axis_, reach.shape));
  return MapScale::reduced(lines * reach.output_step, per * reach.input_step);
}

std::optional<OutputAxis> ReceptiveField::axis_of(std::size_t output) const {
  const Dims& dims = graph_->outputs[output].dims;
  const ValueId value = graph_->outputs[output].value;
  const Shape map = reaches_[value].shape;
  const auto [lines, per] = scales_[value];
  // Channels that come last are among the map's columns.
  int inner = 1;
  for (int columns = static_cast<int>(dims.size()) - 1; columns > 0 && lines > 0; --columns) {
    if (dims[columns - 1] == map.height && dims[columns] * inner == map.width) {
      return axis_ == MapAxis::rows ? OutputAxis{columns - 1, scales_[value]}
                                    : OutputAxis{columns, MapScale::reduced(lines, per * inner)};
    }
    inner *= dims[columns];
  }
  return std::nullopt;
}

int ReceptiveField::lines_of(std::size_t output) const {
  const std::optional<OutputAxis> own = axis_of(output);
  return own ? graph_->outputs[output].dims[own->axis] : 0;
}

std::vector<bool> ReceptiveField::agreeing_lines(
    ValueId value, const ReceptiveField& whole, int origin,
    const std::vector<std::vector<bool>>& earlier) const {
  std::vector<bool> agrees(length_of(value));
  const int shift = scales_[value].of(origin);
  const int end = std::min(length_of(value), whole.length_of(value) - shift);
  if (graph_->is_input(value)) {
    std::fill_n(agrees.begin(), std::max(end, 0), true);
    return agrees;
  }
  const std::vector<ValueId>& inputs = graph_->layer_of(value).inputs;
  const LayerReach& own = reaches_[value];
  const LayerReach& theirs = whole.reaches_[value];
  if (!own.add_terms || !theirs.add_terms || own.mark != theirs.mark ||
      inputs != whole.graph_->layer_of(value).inputs)
    return agrees;

  const auto are_alike = [&](const LineTerm& term, const LineTerm& other) {
    if (term.mark != other.mark || !are_same_weights(term.weight, other.weight, other.line))
      return false;
    if (term.line == LineTerm::no_line) return other.line == LineTerm::no_line;
    const ValueId input = inputs[term.input];
    return other.line == term.line + scales_[input].of(origin) && earlier[input][term.line];
  };
  std::vector<LineTerm> terms;
  std::vector<LineTerm> others;
  for (int line = 0; line < end; ++line) {
    terms.clear();
    others.clear();
    own.add_terms(line, terms);
    theirs.add_terms(line + shift, others);
    agrees[line] = std::ranges::equal(terms, others, are_alike);
  }
  return agrees;
}

std::vector<std::vector<bool>> ReceptiveField::agreement(const ReceptiveField& whole,
                                                         int origin) const {
  std::vector<std::vector<bool>> values;
  const bool are_comparable = reaches_.size() == whole.reaches_.size();
  for (ValueId value = 0; value <= graph_->last(); ++value) {
    values.push_back(are_comparable ? agreeing_lines(value, whole, origin, values)
                                    : std::vector<bool>(length_of(value)));
  }
  std::vector<std::vector<bool>> outputs(graph_->outputs.size());
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    const std::optional<OutputAxis> own = axis_of(output);
    const GraphOutput& port = graph_->outputs[output];
    if (!own || port.value != whole.graph_->outputs[output].value) continue;
    const std::vector<bool>& lines = values[port.value];
    const std::ptrdiff_t run = std::ssize(lines) / port.dims[own->axis];
    for (auto first = lines.begin(); first != lines.end(); first += run)
      outputs[output].push_back(std::count(first, first + run, true) == run);
  }
  return outputs;
}

bool ReceptiveField::has_settings_of(const ReceptiveField& other) const {
  return std::ranges::equal(reaches_, other.reaches_, [](const LayerReach& a, const LayerReach& b) {
    return a.mark == b.mark || !a.add_terms || !b.add_terms;
  });
}

std::optional<std::vector<Margins>> ReceptiveField::margins() const {
  // A line that stays the same when the picture moves on by a period meets neither border.
  std::vector<Margins> margins;
  for (const std::vector<bool>& agrees : agreement(*this, period_)) {
    const std::optional<OutputAxis> own = axis_of(margins.size());
    if (!own) return std::nullopt;
    std::ranges::subrange longest(agrees.begin(), agrees.begin());
    for (auto first = agrees.begin(); first != agrees.end();) {
      first = std::find(first, agrees.end(), true);
      const auto last = std::find(first, agrees.end(), false);
      if (last - first > std::ssize(longest)) longest = {first, last};
      first = last;
    }
    const int shift = own->scale.of(period_);
    if (std::ssize(longest) < shift) return std::nullopt;
    margins.push_back({static_cast<int>(longest.begin() - agrees.begin()),
                       static_cast<int>(agrees.end() - longest.end()) - shift});
  }
  return margins;
}

}  // namespace cnn
