#include "io/onnx/lengths.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/fail.hpp"
#include "io/onnx/indexing.hpp"
#include "io/onnx/integers.hpp"
#include "io/onnx/length_limits.hpp"
#include "io/onnx/length_rules.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

Value first_places(const Node& node, const Value& value, int axis, int count) {
  return typed_like(
      count == value.dims[axis] ? value : node.builder.walked(value, axis, 0, {{count, 1}}), value);
}

}  // namespace

int open_axis(const Node& node, int input) {
  return node.has(input) ? varying_axis(node.input(input)) : -1;
}
const Value& count_in(const Value& value) { return value.varying->length->count; }

Value plain(Value value) {
  value.varying = nullptr;
  return value;
}

std::vector<Value> read_at_bound(Node node) {
  for (std::optional<Value>& input : node.inputs) {
    if (input) input = plain(*input);
  }
  return outputs_of(node);
}

Value typed_like(const Value& value, const Value& model) {
  return with_type(plain(value), type_of(model));
}

Value with_count(const Node& node, const Value& value, int axis, const Value& count) {
  return varying(node, value, {axis, length_of(node, count, value.dims[axis])});
}

Value as_long_as(const Node& node, const Value& value, int axis, const Value& model, bool moved) {
  return varying(node, value,
                 {axis, model.varying->length, moved && model.varying->pads_with_indices});
}

Value padded_with(const Node& node, const Value& value, double number) {
  const int axis = varying_axis(value);
  if (axis < 0) return value;
  const int type = type_of(value);
  Value filler = real_constant(number);
  if (type == onnx_type::boolean) filler = real_constant(number > 0 ? 1 : 0);
  if (is_integer_type(type))
    filler = with_type(whole_constant(static_cast<int>(std::clamp(number, -0x1p31, 0x1p31 - 1))),
                       onnx_type::int32);
  Dims dims(value.rank(), 1);
  dims[axis] = value.dims[axis];
  return as_long_as(
      node, selected(node, value.varying->length->live.reshaped(dims), plain(value), filler), axis,
      value);
}

Value of_length(const Node& node, const Value& value, int length) {
  const int axis = varying_axis(value);
  if (length > value.dims[axis])
    fail("it needs a length of {}, and at most {} can come", length, value.dims[axis]);
  const Value sure =
      integral(node, Integral::Kind::same, {count_in(value), whole_constant(length)});
  const Value places = integral(node, Integral::Kind::min, {counting(node, length), sure});
  return gathered(node, plain(value), axis, places);
}

void equalise(Node& node, const std::vector<int>& inputs) {
  std::vector<Value*> values;
  for (const int input : inputs) {
    if (open_axis(node, input) >= 0) values.push_back(&node.inputs[input].value());
  }
  const auto differs = [&](const Value* value) {
    const auto identity = [](const Value& each) {
      return std::tuple(count_in(each).stored, count_in(each).view.offset, count_in(each).constant,
                        each.dims[varying_axis(each)]);
    };
    return identity(*value) != identity(*values.front());
  };
  if (std::ranges::none_of(values, differs)) return;
  Value count = count_in(*values.front());
  int bound = std::numeric_limits<int>::max();
  for (const Value* value : values) {
    if (differs(value)) count = integral(node, Integral::Kind::same, {count, count_in(*value)});
    bound = std::min(bound, value->dims[varying_axis(*value)]);
  }
  const std::shared_ptr<const Length> length = length_of(node, count, bound);
  for (Value* value : values) {
    const int axis = varying_axis(*value);
    *value = varying(node, first_places(node, *value, axis, bound), {axis, length});
  }
}

LengthResults by_batch_rule(Node node) {
  const OperatorRow& row = row_of(node.record);
  if (row.batch == sees_only_sizes) return {};
  equalise(node, all_axes(static_cast<int>(node.inputs.size())));
  Node single = node;
  Node trial = node;
  std::vector<BatchTrace> traces(node.inputs.size());
  const Value* lead = nullptr;
  for (int input = 0; input < std::ssize(node.inputs); ++input) {
    if (!node.has(input)) continue;
    const Value& value = node.input(input);
    single.inputs[input] = trial.inputs[input] = plain(value);
    const int axis = varying_axis(value);
    if (axis < 0) continue;
    lead = &value;
    traces[input].place = {axis, value.dims[axis]};
    trial.inputs[input].value().dims[axis] *= trial_batch;
  }
  std::vector<Value> outputs = outputs_of(single);
  for (int index = 0; lead != nullptr && index < std::ssize(outputs); ++index) {
    Value& output = outputs[index];
    if (output.size() == 0) continue;
    const BatchFound place = place_after({single, trial, row.read, traces, output.dims, index});
    if (!place || place->growth != 0 || place->run != output.dims[place->axis]) return {};
    const int bound = lead->dims[varying_axis(*lead)];
    if (place->run == bound) {
      const bool is_view = !output.constant && output.stored == lead->stored;
      output = as_long_as(node, output, place->axis, *lead, is_view);
      continue;
    }
    const int common = std::gcd(bound, place->run);
    const Value grown = integral(node, Integral::Kind::multiply,
                                 {count_in(*lead), whole_constant(place->run / common)});
    output = with_count(
        node, output, place->axis,
        integral(node, Integral::Kind::quotient, {grown, whole_constant(bound / common)}));
  }
  return outputs;
}

std::optional<OpenSize> open_size(const Node& node, int input) {
  if (!node.has(input) || node.input(input).constant) return {};
  const Value& list = node.input(input);
  const std::optional<Limits> limits = limits_of(list);
  if (!limits)
    fail("its input {} must be a constant, or follow from the length of a tensor", input + 1);
  std::vector<int> open = all_axes(list.size());
  std::erase_if(open, [&](int at) { return limits->front().at(at) == limits->back().at(at); });
  if (open.size() != 1) fail("more than one of its sizes depends on the data");
  return OpenSize{limits->back(), open.front(),
                  with_type(node.builder.walked(list.reshaped({list.size()}), 0, open.front(), {}),
                            onnx_type::int64)};
}

std::shared_ptr<const Length> length_of(const Node& node, const Value& count, int bound) {
  const Value whole = with_type(plain(count), onnx_type::int64);
  if (bound == 0) return std::make_shared<const Length>(Length{whole, counting(node, 0)});
  return std::make_shared<const Length>(
      Length{whole, integral(node, Integral::Kind::less, {counting(node, bound), whole})});
}

Value varying(const Node& node, Value value, Varying how) {
  // Nothing may be worked out from it as from a constant.
  if (value.constant && value.size() > 0)
    value = typed_like({value.dims, View::whole(value.size()), as_channels(node.builder, value)},
                       value);
  value.varying = std::make_shared<const Varying>(std::move(how));
  return value;
}

std::vector<Value> read_with_lengths(const Node& node) {
  if (const std::optional<Limits> limits = limits_after(node))
    return {within_limits(read_at_bound(node).front(), *limits)};
  const LengthRule rule = row_of(node.record).lengths;
  LengthResults results = rule != nullptr ? rule(node) : std::nullopt;
  if (!results) results = by_batch_rule(node);
  if (!results) fail(along_varying);
  return *results;
}

ValueId place_with_length(Builder& builder, const Value& value) {
  constexpr int longest_in_a_float = 1 << 24;
  if (value.dims[varying_axis(value)] > longest_in_a_float)
    fail("the length of an output may vary up to {}", longest_in_a_float);
  return builder.join(as_channels(builder, value), as_channels(builder, count_in(value)));
}

}  // namespace cnn::importer
