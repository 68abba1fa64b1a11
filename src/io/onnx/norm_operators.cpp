// Operators that normalise along axes: softmax and the norms.

#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "io/onnx/operators.hpp"
#include "io/onnx/spelt_norms.hpp"

namespace cnn::importer {
namespace {

Axes axes_from(const Node& node, int first) {
  const int rank = node.input(0).rank();
  Axes axes{node.axis(first, rank)};
  while (axes.back() + 1 < rank) axes.push_back(axes.back() + 1);
  return axes;
}

template <bool logarithm>
Value read_softmax(const Node& node) {
  const Value& value = node.input(0);
  // Before opset 13 it spans every axis from the named one on.
  const Axes axes = node.opset < 13 ? axes_from(node, node.integer("axis", 1))
                                    : Axes{node.axis(node.integer("axis", -1), value.rank())};
  return node.builder.along(value, axes, Softmax{logarithm}, value.dims);
}

float epsilon_of(const Node& node) { return static_cast<float>(node.real("epsilon", 1e-5)); }

/// Folding gives the norm the scale that follows it.
template <bool centred>
Value read_layer_norm(const Node& node) {
  const Value standard =
      normalised(node, node.variable(0), axes_from(node, node.integer("axis", -1)),
                 {.epsilon = epsilon_of(node), .centred = centred});
  const Value weighted = combine(node, Arithmetic::Kind::multiply, standard, node.input(1));
  return node.has(2) ? combine(node, Arithmetic::Kind::add, weighted, node.input(2)) : weighted;
}

/// Values that are all zero stay so.
Value read_length_norm(const Node& node) {
  constexpr float least = std::numeric_limits<float>::min();
  const Value& value = node.variable(0);
  const int axis = node.axis(node.integer("axis", -1), value.rank());
  const int power = node.integer("p", 2);
  if (power == 2) {
    const Value standard = normalised(
        node, value, {axis}, {.epsilon = 0, .centred = false, .least_deviation = std::sqrt(least)});
    return combine(node, Arithmetic::Kind::multiply, standard,
                   real_constant(1 / std::sqrt(value.dims[axis])));
  }
  if (power != 1) fail("its p must be 1 or 2, not {}", power);
  const Value length = applied(node, "ReduceL1", {value, whole_constants({axis})});
  return combine(node, Arithmetic::Kind::divide, value,
                 combine(node, Arithmetic::Kind::max, length, real_constant(least)));
}

/// [image, channel, ...] as maps whose channels are those of all its images in turn.
Frame frame_of_maps(const Value& value) {
  if (value.rank() < 2) fail("its input has no channels");
  Frame frame{Axes{0, 1}};
  for (int axis = 2; axis < value.rank(); ++axis)
    frame.at(axis + 1 < value.rank() ? 1 : 2).push_back(axis);
  return frame;
}

/// Its weights and biases are one for each channel, or for each group.
Value normalised_in_groups(const Node& node, const Frame& frame, int groups) {
  Builder& builder = node.builder;
  Value value = node.variable(0);
  if (groups < 1 || value.dims[1] % groups != 0)
    fail("{} groups do not divide {} channels", groups, value.dims[1]);
  const int count = node.constant(1).size();
  if ((count != groups && count != value.dims[1]) || node.constant(2).size() != count) {
    fail("it has {} weights and {} biases for {} channels", count, node.input(2).size(),
         value.dims[1]);
  }
  // PyTorch writes a group norm as an instance norm between reshapes, which need no copies.
  Shape stored = builder.graph().shape_of(value.stored);
  if (value.view != View::whole(stored.size()) || stored.channels % (value.dims[0] * count) != 0) {
    value = Builder::lift(builder.place(value, frame), value.dims, frame);
    stored = shape_in(value.dims, frame);
  }
  const auto for_channels = [&](const Value& terms) {
    const int run = stored.channels / value.dims[0] / count;
    return builder.budget().parameters(
        node.computed(key_of("for channels", {&terms}).with(run), {stored.channels}, false,
                      [&](int at) { return terms.at(at / run % count); }));
  };
  value.stored = builder.emit(GroupNorm{value.dims[0] * groups, epsilon_of(node),
                                        for_channels(node.input(1)), for_channels(node.input(2))},
                              {value.stored});
  return value;
}

Value read_instance_norm(const Node& node) {
  const Frame frame = frame_of_maps(node.input(0));
  return normalised_in_groups(node, frame, node.input(0).dims[1]);
}

Value read_group_norm(const Node& node) {
  return normalised_in_groups(node, frame_of_maps(node.input(0)), node.integer("num_groups", 0));
}

Value read_local_response_norm(const Node& node) {
  const Value& value = node.input(0);
  const LocalResponseNorm usual;
  const auto real = [&](const char* name, float otherwise) {
    return static_cast<float>(node.real(name, otherwise));
  };
  const LocalResponseNorm norm{node.integer("size", 0), real("alpha", usual.alpha),
                               real("beta", usual.beta), real("bias", usual.offset)};
  return node.builder.along(value, {node.axis(1, value.rank())}, norm, value.dims);
}

BatchFound through_softmax(const BatchStep& step) {
  return step.single.opset < 13 ? before_axis<1>(step) : beside_axis<-1>(step);
}

}  // namespace

Operators norm_operators() {
  return {{"GroupNormalization", {folding(one_output(read_group_norm)), on_first_axis}},
          {"InstanceNormalization", {folding(one_output(read_instance_norm)), on_first_axis}},
          {"LayerNormalization", {folding(one_output(read_layer_norm<true>)), before_axis<-1>}},
          {"LpNormalization", {folding(one_output(read_length_norm)), beside_axis<-1>}},
          {"RMSNormalization", {folding(one_output(read_layer_norm<false>)), before_axis<-1>}},
          {"LogSoftmax",
           {folding(one_output(read_softmax<true>)), through_softmax, Typing::as_input,
            vary_with<Neutral::lowest, true>}},
          {"LRN", {folding(one_output(read_local_response_norm)), on_first_axis}},
          {"Softmax",
           {folding(one_output(read_softmax<false>)), through_softmax, Typing::as_input,
            vary_with<Neutral::lowest, true>}}};
}

}  // namespace cnn::importer
