#include "reference/slips.hpp"

#include <array>
#include <bit>

#include "reference/reference.hpp"

namespace cnn::reference {
namespace {

/// A layer with weights, and those after it that each read the one before.
using Tail = std::vector<Layer>;

/// Returns whether the mistake can be made there.
using Mistake = bool (*)(Tail&);

bool drop_bias(Tail& tail) {
  auto* convolution = std::get_if<Convolution>(&tail.front().operation);
  Parameters& bias =
      convolution != nullptr ? convolution->bias : std::get<Dense>(tail.front().operation).bias;
  bias = share(std::vector<float>(bias->size()));
  return true;
}

bool drop_relu(Tail& tail) {
  const bool has_one =
      std::ranges::any_of(tail, [](const Layer& layer) { return layer.clamp.low == 0; });
  for (Layer& layer : tail) layer.clamp = {};
  return has_one;
}

/// `source(tap, size)` gives the tap whose weight takes this one's place.
bool move_taps(Tail& tail, const auto& source) {
  auto* convolution = std::get_if<Convolution>(&tail.front().operation);
  if (convolution == nullptr || convolution->window.size.area() == 1) return false;
  const Extent size = convolution->window.size;
  const std::vector<float>& weights = *convolution->weights;
  std::vector<float> moved(weights.size());
  for (std::size_t at = 0; at < moved.size(); ++at) {
    const auto tap = static_cast<int>(at % size.area());
    moved[at] = weights[at - tap + source(tap, size)];
  }
  convolution->weights = share(std::move(moved));
  return true;
}

bool flip_filter(Tail& tail) {
  return move_taps(tail, [](int tap, Extent size) { return size.area() - 1 - tap; });
}

bool transpose_filter(Tail& tail) {
  return move_taps(
      tail, [](int tap, Extent size) { return tap % size.width * size.height + tap / size.width; });
}

constexpr std::array<std::pair<Mistake, const char*>, 4> mistakes{
    {{drop_bias, "the bias is missing"},
     {drop_relu, "the ReLU is missing"},
     {flip_filter, "the filter is flipped; a network correlates, and does not flip it"},
     {transpose_filter, "the filter's rows and columns are swapped"}}};

/// Sets of those, as bits, the smallest first.
constexpr std::array mistake_sets{1U, 2U, 4U, 8U, 3U, 5U, 6U, 9U, 10U, 7U, 11U};

/// Empty if no layer with weights is near.
std::vector<ValueId> tail_to(const Graph& graph, ValueId value) {
  constexpr std::size_t longest = 4;
  std::vector<ValueId> values;
  for (; !graph.is_input(value) && values.size() < longest;
       value = graph.layer_of(value).inputs.front()) {
    values.insert(values.begin(), value);
    const Operation& operation = graph.layer_of(value).operation;
    if (std::holds_alternative<Convolution>(operation) || std::holds_alternative<Dense>(operation))
      return values;
  }
  return {};
}

}  // namespace

std::vector<std::string> find_slips(const Graph& graph, std::vector<Maps> inputs, ValueId value,
                                    const std::function<bool(const Maps&)>& matches) {
  Tail right;
  Graph before = graph;
  before.outputs.clear();
  for (const ValueId member : tail_to(graph, value)) {
    for (const ValueId input : right.emplace_back(graph.layer_of(member)).inputs)
      before.outputs.push_back({input});
  }
  if (right.empty()) return {};
  const std::vector<Maps> operands = run(before.pruned(), std::move(inputs));

  for (const unsigned set : mistake_sets) {
    Tail tail = right;
    std::vector<std::string> names;
    for (std::size_t bit = 0; bit < mistakes.size(); ++bit) {
      if ((set >> bit) % 2 == 1 && mistakes[bit].first(tail))
        names.emplace_back(mistakes[bit].second);
    }
    if (std::ssize(names) < std::popcount(set)) continue;
    Maps result;
    for (auto next = operands.begin(); const Layer& layer : tail) {
      std::vector<Maps> own(next, next + std::ssize(layer.inputs));
      next += std::ssize(own);
      if (&layer != &tail.front()) own.front() = std::move(result);
      result = run(layer, own);
    }
    if (matches(result)) return names;
  }
  return {};
}

}  // namespace cnn::reference
