#include "graph/origin.hpp"

#include "core/overloaded.hpp"

namespace cnn {
namespace {

struct Spot {
  int channel;
  int y;
  int x;

  static Spot at(int index, const Shape& shape) {
    const int pixels = shape.height * shape.width;
    return {index / pixels, index % pixels / shape.width, index % shape.width};
  }
  /// An axis of size 1 is repeated.
  [[nodiscard]] int index_in(const Shape& shape) const {
    return (channel % shape.channels * shape.height + y % shape.height) * shape.width +
           x % shape.width;
  }
};

/// Takes the origin back through its layer. Returns whether it could.
bool step_back(const Graph& graph, Origin& origin) {
  const Layer& layer = graph.layer_of(origin.value);
  Spot spot = Spot::at(origin.index, layer.shape);
  const auto to_index = [&](std::size_t input, int index) {
    origin.value = layer.inputs[input];
    origin.index = index;
    return true;
  };
  const auto to_input = [&](std::size_t input) {
    return to_index(input, spot.index_in(graph.shape_of(layer.inputs[input])));
  };
  const auto to_part = [&](int Spot::*place, int Shape::*side) {
    const int first = graph.shape_of(layer.inputs[0]).*side;
    if (spot.*place < first) return to_input(0);
    spot.*place -= first;
    return to_input(1);
  };
  const auto note_change = [&](bool to_probability) {
    origin.probability |= to_probability && !origin.changed;
    origin.changed = true;
  };
  const auto is_literal = [&](std::size_t input) {
    return !graph.is_input(layer.inputs[input]) &&
           std::holds_alternative<Literal>(graph.layer_of(layer.inputs[input]).operation);
  };
  return std::visit(
      Overloaded{
          [&](const Rearrange& moved) { return to_index(0, moved.view.index_at(origin.index)); },
          [&](const Gather& gather) {
            return gather.table == 0 && to_index(1, gather.places.start.index_at(origin.index));
          },
          [&](const Pick& pick) {
            spot.channel = pick.channels[spot.channel];
            return to_input(0);
          },
          [&](const Concat& /*concat*/) { return to_part(&Spot::channel, &Shape::channels); },
          [&](const Adjoin& adjoin) {
            return adjoin.below ? to_part(&Spot::y, &Shape::height)
                                : to_part(&Spot::x, &Shape::width);
          },
          [&](const Scale& scale) {
            const int own = spot.index_in(scale.shape);
            if ((*scale.weights)[own] != 1 || (*scale.bias)[own] != 0) note_change(false);
            return to_input(0);
          },
          [&](const Activation& activation) {
            using enum Activation::Kind;
            const Activation::Kind kind = activation.kind;
            if (kind != identity && kind != quantise && kind != to_half)
              note_change(kind == sigmoid);
            origin.exponential |= kind == exp;
            return to_input(0);
          },
          [&](const Arithmetic& /*arithmetic*/) {
            note_change(false);
            return is_literal(0) != is_literal(1) && to_input(is_literal(0) ? 1 : 0);
          },
          [&](const Softmax& softmax) {
            note_change(!softmax.logarithm);
            return false;
          },
          [&](const auto& /*other*/) {
            origin.learned = std::holds_alternative<Convolution>(layer.operation) ||
                             std::holds_alternative<Dense>(layer.operation);
            return false;
          }},
      layer.operation);
}

}  // namespace

Origin origin_of(const Graph& graph, ValueId value, int index) {
  Origin origin{value, index};
  while (!graph.is_input(origin.value) && step_back(graph, origin)) {
  }
  return origin;
}

}  // namespace cnn
