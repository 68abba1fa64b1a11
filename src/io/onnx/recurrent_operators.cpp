// RNN, GRU and LSTM, unrolled over the sequence. The inputs' products are made for all steps at
// once.

#include <algorithm>
#include <span>

#include "core/fail.hpp"
#include "graph/limits.hpp"
#include "io/file/text.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

/// The hidden values, and an LSTM's cells. Each is [batch, hidden].
using RecurrentState = std::vector<Value>;

/// One direction of a node. Its gates are numbered as they lie in the weights.
class Recurrence {
 public:
  /// `sequence` is [step, batch, input].
  Recurrence(const Node& node, const Value& sequence, int direction, int gates,
             std::vector<std::string> functions)
      : node_(&node),
        direction_(direction),
        hidden_(node.constant(2).dims[2]),
        functions_(std::move(functions)) {
    for (int gate = 0; gate < gates; ++gate) {
      Value products = applied(node, "MatMul", {sequence, matrix(1, gate)});
      if (node.has(3)) products = sum(products, terms(3, gate));
      of_inputs_.push_back(products);
      weights_.push_back(matrix(2, gate));
    }
  }

  [[nodiscard]] RecurrentState plain_step(int step, const RecurrentState& state) const {
    return {function(0, gate_sum(step, 0, state[0]))};
  }

  [[nodiscard]] RecurrentState gru_step(int step, const RecurrentState& state) const {
    const Value& hidden = state[0];
    const Value update = function(0, gate_sum(step, 0, hidden));
    const Value reset = function(0, gate_sum(step, 1, hidden));
    const Value fresh =
        function(1, node_->integer("linear_before_reset", 0) != 0
                        ? sum(of_input(step, 2), product(reset, of_hidden(2, hidden)))
                        : gate_sum(step, 2, product(reset, hidden)));
    return {sum(product(complement(update), fresh), product(update, hidden))};
  }

  [[nodiscard]] RecurrentState lstm_step(int step, const RecurrentState& state) const {
    const auto gate = [&](int number, const Value& cells) {
      const Value total = gate_sum(step, number, state[0]);
      return function(0, node_->has(7) ? sum(total, product(cells, terms(7, number))) : total);
    };
    const Value input = gate(0, state[1]);
    const Value forget =
        node_->integer("input_forget", 0) != 0 ? complement(input) : gate(2, state[1]);
    const Value cells =
        sum(product(forget, state[1]), product(input, function(1, gate_sum(step, 3, state[0]))));
    const Value squashed = applied(*node_, functions_[2], {cells});
    return {product(gate(1, cells), squashed), cells};
  }

 private:
  /// The part of a constant input that belongs to this direction and gate.
  [[nodiscard]] Value part_of(int input, int gate) const {
    const Value own = node_->builder.walked(node_->constant(input), 0, direction_, {});
    if (own.rank() == 0 || own.dims[0] < (gate + 1.0) * hidden_)
      fail("its input {} of {} is too short", input + 1, text_of(node_->input(input).dims));
    return node_->builder.walked(own, 0, gate * hidden_, {{hidden_, 1}});
  }

  [[nodiscard]] Value terms(int input, int gate) const {
    return part_of(input, gate).reshaped({hidden_});
  }

  /// A copy, so that the layers of all steps share it.
  [[nodiscard]] Value matrix(int input, int gate) const {
    const Value part = part_of(input, gate);
    const Value copy = node_->computed(key_of("gate", {&part}), part.dims, false,
                                       [&](int at) { return part.at(at); });
    return node_->builder.transposed(copy, {1, 0});
  }

  [[nodiscard]] Value sum(const Value& left, const Value& right) const {
    return combine(*node_, Arithmetic::Kind::add, left, right);
  }
  [[nodiscard]] Value product(const Value& left, const Value& right) const {
    return combine(*node_, Arithmetic::Kind::multiply, left, right);
  }
  [[nodiscard]] Value complement(const Value& gate) const {
    return combine(*node_, Arithmetic::Kind::subtract, real_constant(1), gate);
  }

  [[nodiscard]] Value function(int number, const Value& total) const {
    const double bound = node_->real("clip", 0);
    return applied(*node_, functions_[number],
                   {bound > 0 ? clamped(*node_, total, -bound, bound) : total});
  }

  [[nodiscard]] Value of_input(int step, int gate) const {
    return node_->builder.walked(of_inputs_[gate], 0, step, {});
  }

  [[nodiscard]] Value of_hidden(int gate, const Value& hidden) const {
    const Value products = applied(*node_, "MatMul", {hidden, weights_[gate]});
    return node_->has(3) ? sum(products, terms(3, static_cast<int>(weights_.size()) + gate))
                         : products;
  }

  [[nodiscard]] Value gate_sum(int step, int gate, const Value& hidden) const {
    return sum(of_hidden(gate, hidden), of_input(step, gate));
  }

  const Node* node_;
  int direction_;
  int hidden_;
  std::vector<std::string> functions_;
  std::vector<Value> of_inputs_;
  std::vector<Value> weights_;
};

struct CellKind {
  int gates;
  int states;
  std::vector<std::string> functions;
  RecurrentState (Recurrence::*step)(int, const RecurrentState&) const;
};

std::vector<std::string> functions_of(const Node& node, const CellKind& kind, int direction) {
  const auto found = node.record.attributes.find("activations");
  if (found == node.record.attributes.end()) return kind.functions;
  const auto* names = std::get_if<std::vector<std::string>>(&found->second);
  const auto count = std::ssize(kind.functions);
  if (names == nullptr || std::ssize(*names) < count * (direction + 1))
    fail("it names too few activations");
  std::vector own(names->begin() + count * direction, names->begin() + count * (direction + 1));
  for (const std::string& name : own) {
    if (std::ranges::count(std::array{"Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"}, name) ==
        0)
      fail("the activation {} is not supported", excerpt(name));
  }
  return own;
}

/// Along the last axis, by halves, so that no value is copied more than a few times.
Value side_by_side(const Node& node, std::span<const Value> parts) {
  if (parts.size() == 1) return parts.front();
  const std::size_t half = parts.size() / 2;
  return applied(node, "Concat",
                 {side_by_side(node, parts.first(half)), side_by_side(node, parts.subspan(half))},
                 {{"axis", whole_constant(-1)}});
}

/// Returns the number of directions.
int check_recurrent(const Node& node, const CellKind& kind, const Dims& sequence) {
  const std::string direction = node.text("direction", "forward");
  if (direction != "forward" && direction != "reverse" && direction != "bidirectional")
    fail("the direction {} is not supported", excerpt(direction));
  const int directions = direction == "bidirectional" ? 2 : 1;
  const Dims& weights = node.constant(2).dims;
  if (weights.size() != 3 || weights[0] != directions || weights[2] < 1 ||
      weights[1] != 1.0 * kind.gates * weights[2] ||
      node.constant(1).dims != Dims{directions, weights[1], sequence[2]})
    fail("its weights {} and {} do not suit its input", text_of(node.input(1).dims),
         text_of(weights));
  for (const int input : {3, 7}) {
    if (node.has(input) &&
        (node.input(input).rank() != 2 || node.input(input).dims[0] != directions))
      fail("its input {} is {}", input + 1, text_of(node.input(input).dims));
  }
  if (node.has(4) && !node.constant(4).holds_only(sequence[0]))
    fail("its sequences must all be of the full length");
  return directions;
}

Value with_batch_second(const Node& node, int input) {
  const Value& value = node.input(input);
  if (value.rank() != 3 || value.size() == 0)
    fail("its input {} is {}", input + 1, text_of(value.dims));
  return node.integer("layout", 0) != 0 ? node.builder.transposed(value, {1, 0, 2}) : value;
}

std::vector<Value> read_recurrent(const Node& node, const CellKind& kind) {
  Builder& builder = node.builder;
  const bool batch_first = node.integer("layout", 0) != 0;
  const Value sequence = with_batch_second(node, 0);
  const int directions = check_recurrent(node, kind, sequence.dims);
  const int steps = sequence.dims[0];
  if (std::cmp_greater(steps, limits::layers))
    fail("its steps are past the limit of {} layers", limits::layers);
  const int batch = sequence.dims[1];
  const int hidden = node.input(2).dims[2];

  // All steps' hidden values, and then the last of each state.
  std::vector<std::vector<Value>> results(1 + kind.states);
  results[0].resize(std::size_t{1} * steps * directions);
  for (int direction = 0; direction < directions; ++direction) {
    const Recurrence recurrence(node, sequence, direction, kind.gates,
                                functions_of(node, kind, direction));
    RecurrentState state;
    for (int input = 5; input < 5 + kind.states; ++input) {
      const Dims dims{directions, batch, hidden};
      const Value first = node.has(input) ? with_batch_second(node, input)
                                          : builder.expanded(real_constant(0), dims);
      if (first.dims != dims)
        fail("its first state is {}, not {}", text_of(first.dims), text_of(dims));
      state.push_back(builder.walked(first, 0, direction, {}));
    }
    const bool backwards = direction == 1 || node.text("direction", "") == "reverse";
    for (int turn = 0; turn < steps; ++turn) {
      const int step = backwards ? steps - 1 - turn : turn;
      state = (recurrence.*kind.step)(step, state);
      results[0][step * directions + direction] = state[0];
    }
    for (int index = 0; index < kind.states; ++index) results[1 + index].push_back(state[index]);
  }

  const Value all = side_by_side(node, results[0]).reshaped({batch, steps, directions, hidden});
  std::vector outputs{batch_first ? all : builder.transposed(all, {1, 2, 0, 3})};
  for (const std::vector<Value>& lasts : std::span(results).subspan(1)) {
    const Value last = side_by_side(node, lasts).reshaped({batch, directions, hidden});
    outputs.push_back(batch_first ? last : builder.transposed(last, {1, 0, 2}));
  }
  return outputs;
}

BatchFound through_recurrence(const BatchStep& step) {
  const bool batch_first = step.single.integer("layout", 0) != 0;
  BatchFound place = step.inputs.front().place;
  if (!place || place->axis != (batch_first ? 0 : 1)) return {};
  for (int input = 1; input < std::ssize(step.inputs); ++input) {
    const BatchTrace& trace = step.inputs[input];
    const bool is_state = input == 5 || input == 6;
    if (!trace.is_shared() && !(is_state ? trace.place == place : input == 4 && trace.place))
      return {};
  }
  if (!batch_first && step.output_index == 0) place->axis = 2;
  return place;
}

OperatorRow recurrent_row(CellKind kind) {
  return {[kind = std::move(kind)](const Node& node) { return read_recurrent(node, kind); },
          through_recurrence};
}

}  // namespace

Operators recurrent_operators() {
  return {{"GRU", recurrent_row({3, 1, {"Sigmoid", "Tanh"}, &Recurrence::gru_step})},
          {"LSTM", recurrent_row({4, 2, {"Sigmoid", "Tanh", "Tanh"}, &Recurrence::lstm_step})},
          {"RNN", recurrent_row({1, 1, {"Tanh"}, &Recurrence::plain_step})}};
}

}  // namespace cnn::importer
