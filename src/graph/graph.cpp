#include "graph/graph.hpp"

#include <cmath>
#include <span>

#include "core/fail.hpp"
#include "graph/check.hpp"
#include "graph/domains.hpp"
#include "graph/limits.hpp"
#include "graph/rewrite.hpp"

namespace cnn {
namespace {

using Inputs = std::span<const Shape>;

void require_filter_size(int outputs, double inputs_per_output) {
  if (outputs * inputs_per_output > limits::tensor_size) {
    fail("it has more weights than the limit of {}", limits::tensor_size);
  }
}

Shape output_shape(const Convolution& convolution, Inputs inputs) {
  if (convolution.prologue.empty() && convolution.epilogue.empty()) require_inputs(inputs, 1);
  const int groups = convolution.groups;
  if (groups < 1 || inputs[0].channels % groups != 0 || convolution.outputs % groups != 0) {
    fail("{} groups do not divide {} input and {} output channels", groups, inputs[0].channels,
         convolution.outputs);
  }
  const Extent positions = convolution.window.positions(inputs[0]);
  const int group_inputs = inputs[0].channels / groups;
  require_filter_size(convolution.outputs, 1.0 * group_inputs * convolution.window.size.area());
  const Shape shape{convolution.outputs, positions.height, positions.width};
  return convolution.pooled ? Shape{shape.channels, shape.height / 2, shape.width / 2} : shape;
}

Shape output_shape(const Dense& dense, Inputs inputs) {
  require_inputs(inputs, 1);
  require_filter_size(dense.outputs, static_cast<double>(inputs[0].size()));
  return {dense.outputs, 1, 1};
}

Shape output_shape(const Pooling& pooling, Inputs inputs) {
  require_inputs(inputs, 1);
  const Extent positions = pooling.window.positions(inputs[0]);
  return {inputs[0].channels, positions.height, positions.width};
}

Shape output_shape(const Arithmetic& /*arithmetic*/, Inputs inputs) {
  require_inputs(inputs, 2);
  return broadcast(inputs[0], inputs[1]);
}

Shape output_shape(const Select& /*select*/, Inputs inputs) {
  require_inputs(inputs, 3);
  return broadcast(inputs[0], broadcast(inputs[1], inputs[2]));
}

Shape output_shape(const Scale& scale, Inputs inputs) {
  require_inputs(inputs, 1);
  check_shape(scale.shape);
  return broadcast(inputs[0], scale.shape);
}

Shape output_shape(const Activation& activation, Inputs inputs) {
  require_inputs(inputs, 1);
  if (!std::isfinite(activation.parameter)) fail("its parameter is {}", activation.parameter);
  if (activation.kind == Activation::Kind::quantise && activation.parameter <= 0) {
    fail("its step must be positive, not {}", activation.parameter);
  }
  const bool wraps =
      activation.kind == Activation::Kind::wrap || activation.kind == Activation::Kind::wrap_signed;
  const float bits = activation.parameter;
  if (wraps && (bits < 1 || bits > 64 || bits != std::floor(bits)))
    fail("it must keep 1 to 64 bits, not {}", bits);
  return inputs[0];
}

Shape output_shape(const Concat& /*concat*/, Inputs inputs) {
  require_inputs(inputs, 2);
  if (inputs[0].height != inputs[1].height || inputs[0].width != inputs[1].width) {
    fail("it cannot join {} and {}", to_string(inputs[0]), to_string(inputs[1]));
  }
  return {inputs[0].channels + inputs[1].channels, inputs[0].height, inputs[0].width};
}

Shape output_shape(const Pad& pad, Inputs inputs) {
  require_inputs(inputs, 1);
  if (std::isnan(pad.value)) fail("it pads with {}", pad.value);
  const auto extended = [&](int size, int axis) {
    const auto [least, most] = std::minmax(pad.before.at(axis), pad.after.at(axis));
    if (least < 0 || most > limits::side)
      fail("the padding must be between 0 and {}", limits::side);
    return size + least + most;
  };
  return {extended(inputs[0].channels, 0), extended(inputs[0].height, 1),
          extended(inputs[0].width, 2)};
}

Shape output_shape(const Rearrange& rearrange, Inputs inputs) {
  require_inputs(inputs, 1);
  check_shape(rearrange.shape);
  rearrange.view.check(rearrange.shape.size(), inputs[0].size());
  return rearrange.shape;
}

Shape output_shape(const Pick& pick, Inputs inputs) {
  require_inputs(inputs, 1);
  for (const int channel : pick.channels) {
    if (channel < 0 || channel >= inputs[0].channels)
      fail("it takes channel {} of {}", channel, inputs[0].channels);
  }
  return {static_cast<int>(pick.channels.size()), inputs[0].height, inputs[0].width};
}

Shape output_shape(const Softmax& /*softmax*/, Inputs inputs) {
  require_inputs(inputs, 1);
  return inputs[0];
}

Shape output_shape(const Reduction& /*reduction*/, Inputs inputs) {
  require_inputs(inputs, 1);
  return {1, inputs[0].height, inputs[0].width};
}

void require_epsilon(float epsilon) {
  if (!std::isfinite(epsilon) || epsilon < 0) fail("its epsilon is {}", epsilon);
}

Shape output_shape(const LayerNorm& norm, Inputs inputs) {
  require_inputs(inputs, 1);
  for (const float epsilon : {norm.epsilon, norm.least_deviation, norm.added_deviation})
    require_epsilon(epsilon);
  return inputs[0];
}

Shape output_shape(const GroupNorm& norm, Inputs inputs) {
  require_inputs(inputs, 1);
  require_epsilon(norm.epsilon);
  if (norm.groups < 1 || inputs[0].channels % norm.groups != 0) {
    fail("{} groups do not divide {} channels", norm.groups, inputs[0].channels);
  }
  return inputs[0];
}

Shape output_shape(const LocalResponseNorm& norm, Inputs inputs) {
  require_inputs(inputs, 1);
  if (norm.size < 1 || norm.size > limits::side) {
    fail("its size must be between 1 and {}", limits::side);
  }
  if (!std::isfinite(norm.alpha + norm.beta + norm.offset)) fail("its numbers must be finite");
  return inputs[0];
}

Shape output_shape(const Adjoin& adjoin, Inputs inputs) {
  require_inputs(inputs, 2);
  int Shape::*const side = adjoin.below ? &Shape::height : &Shape::width;
  Shape shape = inputs[0];
  shape.*side = inputs[1].*side;
  if (shape != inputs[1]) {
    fail("it cannot join {} and {}", to_string(inputs[0]), to_string(inputs[1]));
  }
  shape.*side += inputs[0].*side;
  return shape;
}

Shape output_shape(const Literal& literal, Inputs inputs) {
  require_inputs(inputs, 1);
  return literal.shape;
}

Shape output_shape(const Resample& resample, Inputs inputs) {
  require_inputs(inputs, 1);
  const auto length = [](const Resample::Axis& axis) {
    const auto is_far = [](int start) { return start < -limits::side || start > limits::side; };
    if (axis.taps < 1 || axis.taps > limits::side || std::ranges::any_of(axis.starts, is_far)) {
      fail("its taps must be 1 to {0} in number, and start within {0} of 0", limits::side);
    }
    return static_cast<int>(axis.starts.size());
  };
  return {inputs[0].channels, length(resample.rows), length(resample.columns)};
}

Shape output_shape(const MatrixProduct& /*product*/, Inputs inputs) {
  require_inputs(inputs, 2);
  if (inputs[0].height != inputs[1].height || inputs[0].channels != inputs[1].width) {
    fail("it cannot multiply {} by {}", to_string(inputs[0]), to_string(inputs[1]));
  }
  return {inputs[1].channels, inputs[0].height, inputs[0].width};
}

Shape output_shape(const Attention& attention, Inputs inputs) {
  if (attention.terms.size() > Attention::most_terms)
    fail("it may have at most {} terms", Attention::most_terms);
  require_inputs(inputs, Attention::first_term + attention.terms.size());
  check_shape(attention.shape);
  if (std::min({attention.heads, attention.queries, attention.keys}) < 1 ||
      std::min(attention.depth, attention.value_depth) < 1 ||
      std::max(attention.depth, attention.value_depth) > limits::attention_depth) {
    fail("its sizes must be positive, and its depths at most {}", limits::attention_depth);
  }
  if (!std::isfinite(attention.scale)) fail("its scale is {}", attention.scale);
  if (attention.biased)
    require_filter_size(attention.heads, 1.0 * attention.queries * attention.keys);
  const auto checked = [&](int index, const Shape& shape, int tokens, int depth) {
    View view = attention.starts.at(index);
    view.axes.push_back({depth, static_cast<int>(shape.pixels())});
    view.check(std::size_t{1} * attention.heads * tokens * depth, shape.size());
    return view;
  };
  checked(0, inputs[0], attention.queries, attention.depth);
  checked(1, inputs[1], attention.keys, attention.depth);
  checked(2, inputs[2], attention.keys, attention.value_depth);
  for (std::size_t input = Attention::first_term; const Attention::Term& term : attention.terms) {
    const Shape& shape = inputs[input++];
    if (!std::isfinite(term.factor)) fail("the factor of a term is {}", term.factor);
    term.rows.check(std::size_t{1} * attention.heads * attention.queries, shape.size());
    term.keys.check(attention.keys, shape.channels);
    View whole = term.rows;
    const auto pixels = static_cast<int>(shape.pixels());
    for (const auto [size, stride] : term.keys.simplified().axes)
      whole.axes.push_back({size, stride * pixels});
    whole.offset += term.keys.offset * pixels;
    whole.check(std::size_t{1} * attention.heads * attention.queries * attention.keys,
                shape.size());
  }
  if (!checked(3, attention.shape, attention.queries, attention.value_depth)
           .covers(attention.shape.size())) {
    fail("its results do not fill its shape");
  }
  return attention.shape;
}

}  // namespace

ValueId Graph::append(Layer layer) {
  if (layers.size() == limits::layers) fail("a model may have at most {} layers", limits::layers);
  if (layers.empty()) {
    for (const GraphInput& input : inputs) check_shape(input.shape);
  }
  if (layer.inputs.empty()) layer.inputs = {last()};
  try {
    std::vector<Shape> shapes;
    for (const ValueId value : layer.inputs) {
      if (value < 0 || value > last()) fail("it reads a value that does not come before it");
      shapes.push_back(shape_of(value));
    }
    if (!(layer.clamp.low <= layer.clamp.high)) fail("its clamp's bounds are out of order");
    layer.shape = std::visit([&](const auto& operation) { return output_shape(operation, shapes); },
                             layer.operation);
    check_shape(layer.shape);
    layer.domain = domain_after(*this, layer);
  } catch (const InputError& error) {
    fail("layer {}: {}", layer.name, error.what());
  }
  layers.push_back(std::move(layer));
  return last();
}

GraphOutput Graph::as_output(ValueId value, std::string name) const {
  const Shape shape = shape_of(value);
  const bool is_row = !is_input(value) && std::holds_alternative<Dense>(layer_of(value).operation);
  return {value, std::move(name), is_row ? Dims{1, shape.channels} : planar_dims(shape)};
}

std::vector<int> Graph::count_readers() const {
  std::vector<int> readers(last() + 1);
  for (const Layer& layer : layers) {
    for (const ValueId value : layer.inputs) ++readers[value];
  }
  for (const GraphOutput& output : outputs) ++readers[output.value];
  return readers;
}

Graph Graph::pruned() const {
  std::vector<bool> used(last() + 1);
  for (const GraphOutput& output : outputs) used[output.value] = true;
  for (ValueId value = last(); !is_input(value); --value) {
    if (!used[value]) continue;
    for (const ValueId input : layer_of(value).inputs) used[input] = true;
  }
  // Nothing that stays reads what goes, so any value may stand for it.
  const auto drop_unused = [&](ValueId value, Layer& /*layer*/, Graph& /*made*/) {
    return used[value] ? std::nullopt : std::optional<ValueId>(0);
  };
  return rewritten(*this, drop_unused).graph;
}

bool Resample::only_copies() const {
  return rows.taps == 1 && columns.taps == 1 &&
         std::ranges::all_of(*weights, [](float weight) { return weight == 1; });
}

std::optional<std::vector<int>> Rearrange::picked_channels(const Shape& input) const {
  const auto [channels, height, width] = shape;
  const int pixels = height * width;
  const auto parts = view.split(std::array{channels, pixels});
  if (height != input.height || width != input.width || !parts ||
      View{parts->back()} != View::whole(pixels))
    return {};
  std::vector<int> picked(channels);
  for (int channel = 0; channel < channels; ++channel) {
    const int first = view.index_at(channel * pixels);
    if (first % pixels != 0) return {};
    picked[channel] = first / pixels;
  }
  return picked;
}

}  // namespace cnn
