#include "io/onnx/length_limits.hpp"

#include <algorithm>
#include <set>

#include "io/onnx/lengths.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

bool are_equal(const Value& one, const Value& other) {
  for (int at = 0, count = one.size(); at < count; ++at) {
    if (one.at(at) != other.at(at)) return false;
  }
  return true;
}

bool is_positive(const Value& constant) {
  for (int at = 0, count = constant.size(); at < count; ++at) {
    if (!(constant.at(at) > 0)) return false;
  }
  return true;
}

/// Whether each result only rises, or only falls, with each value of that input.
bool keeps_order(const Node& node, int input, const Limits& limits) {
  static const std::set<std::string_view> in_all{
      "Add",  "And",         "Ceil", "Clip", "Concat", "Floor", "Greater", "GreaterOrEqual",
      "Less", "LessOrEqual", "Max",  "Min",  "Mul",    "Neg",   "Not",     "Or",
      "Relu", "Sub",         "Where"};
  static const std::set<std::string_view> in_first{
      "Div",        "Expand",    "Flatten", "Gather", "Identity", "ReduceMax", "ReduceMin",
      "ReduceProd", "ReduceSum", "Reshape", "Slice",  "Squeeze",  "Transpose", "Unsqueeze"};
  const std::string& type = node.record.type;
  if (type == "Cast") return node.integer("to", 0) != onnx_type::boolean || is_positive(limits[0]);
  return in_all.contains(type) || (input == 0 && in_first.contains(type));
}

std::optional<Limits> limits_of_equality(const Node& node) {
  const std::optional<Limits> left = limits_of(node.input(0));
  const std::optional<Limits> right = limits_of(node.input(1));
  if (!left || !right) return {};
  const auto both = [&](const char* type, int own, int other) {
    return applied(node, "And",
                   {applied(node, type, {left->at(own), right->at(other)}),
                    applied(node, type, {right->at(own), left->at(other)})});
  };
  return Limits{both("LessOrEqual", 1, 0), both("LessOrEqual", 0, 1)};
}

}  // namespace

std::optional<Limits> limits_of(const Value& value) {
  if (value.constant) return Limits{value, value};
  return value.varying ? value.varying->limits : std::nullopt;
}

std::optional<Limits> limits_after(const Node& node) {
  constexpr std::size_t most_open_inputs = 6;
  const auto has_length = [](const std::optional<Value>& input) {
    return input && varying_axis(*input) >= 0;
  };
  if (std::ranges::any_of(node.inputs, has_length)) return {};
  if (node.record.type == "Equal") return limits_of_equality(node);
  std::vector<std::pair<int, Limits>> open;
  for (int input = 0; input < std::ssize(node.inputs); ++input) {
    if (!node.has(input) || node.input(input).constant) continue;
    const std::optional<Limits> limits = limits_of(node.input(input));
    if (!limits || !keeps_order(node, input, *limits) || open.size() == most_open_inputs) return {};
    open.emplace_back(input, *limits);
  }
  std::optional<Limits> found;
  for (unsigned corner = 0; corner < 1U << open.size(); ++corner) {
    Node fixed = node;
    for (std::size_t at = 0; at < open.size(); ++at)
      fixed.inputs[open[at].first] = open[at].second.at(corner >> at & 1U);
    const Value result = outputs_of(fixed).front();
    found = found ? Limits{applied(node, "Min", {found->front(), result}),
                           applied(node, "Max", {found->back(), result})}
                  : Limits{result, result};
  }
  return found;
}

Value within_limits(Value value, const Limits& limits) {
  if (are_equal(limits[0], limits[1])) return limits[0];
  value.varying = std::make_shared<const Varying>(Varying{.limits = limits});
  return value;
}

}  // namespace cnn::importer
