#include "io/onnx/lengths.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/fail.hpp"
#include "io/onnx/indexing.hpp"
#include "io/onnx/integers.hpp"
#include "io/onnx/length_limits.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

using Results = std::optional<std::vector<Value>>;
using Step = Integral::Kind;

constexpr std::string_view along_varying =
    "it works along an axis whose length depends on the data";
constexpr double past_all = std::numeric_limits<double>::infinity();

int open_axis(const Node& node, int input) {
  return node.has(input) ? varying_axis(node.input(input)) : -1;
}
const Value& count_in(const Value& value) { return value.varying->length->count; }

Value plain(Value value) {
  value.varying = nullptr;
  return value;
}

/// What the node gives at the bound, padding and all.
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

/// `value`, as long at `axis` as `model` is at its own varying axis.
Value as_long_as(const Node& node, const Value& value, int axis, const Value& model,
                 bool moved = false) {
  return varying(node, value,
                 {axis, model.varying->length, moved && model.varying->pads_with_indices});
}

Value first_places(const Node& node, const Value& value, int axis, int count) {
  return typed_like(
      count == value.dims[axis] ? value : node.builder.walked(value, axis, 0, {{count, 1}}), value);
}

/// With that number as its padding. Integers and booleans take the nearest that they have.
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

/// For where the file needs just that length. The run stops at any other.
Value of_length(const Node& node, const Value& value, int length) {
  const int axis = varying_axis(value);
  if (length > value.dims[axis])
    fail("it needs a length of {}, and at most {} can come", length, value.dims[axis]);
  const Value sure = integral(node, Step::same, {count_in(value), whole_constant(length)});
  const Value places = integral(node, Step::min, {counting(node, length), sure});
  return gathered(node, plain(value), axis, places);
}

/// Gives those inputs that vary one length and one bound. The run stops if their lengths differ.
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
    if (differs(value)) count = integral(node, Step::same, {count, count_in(*value)});
    bound = std::min(bound, value->dims[varying_axis(*value)]);
  }
  const std::shared_ptr<const Length> length = length_of(node, count, bound);
  for (Value* value : values) {
    const int axis = varying_axis(*value);
    *value = varying(node, first_places(node, *value, axis, bound), {axis, length});
  }
}

/// What treats each image of a batch as it would one alone also treats each place along an axis so.
Results by_batch_rule(Node node) {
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
    const Value grown =
        integral(node, Step::multiply, {count_in(*lead), whole_constant(place->run / common)});
    output = with_count(node, output, place->axis,
                        integral(node, Step::quotient, {grown, whole_constant(bound / common)}));
  }
  return outputs;
}

/// A list of sizes, of which one follows from a varying length.
struct OpenSize {
  Value largest;
  int place = 0;
  Value size;
};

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

Results vary_shape(const Node& node) {
  const Value& value = node.input(0);
  const int axis = varying_axis(value);
  if (axis < 0) return read_at_bound(node);
  const auto at_length = [&](int length) {
    Node sized = node;
    sized.inputs[0].value().dims[axis] = length;
    return read_at_bound(sized).front();
  };
  const Value least = at_length(0);
  const Value growth = integral(node, Step::subtract, {at_length(1), least});
  const Value sizes =
      integral(node, Step::add, {integral(node, Step::multiply, {count_in(value), growth}), least});
  return std::vector{within_limits(sizes, {least, at_length(value.dims[axis])})};
}

Results vary_reshape(const Node& given) {
  Node node = given;
  const int axis = open_axis(node, 0);
  if (axis < 0) return {};
  const Value& value = given.input(0);
  const int others = value.size() / value.dims[axis];
  if (const std::optional<OpenSize> open = open_size(node, 1)) {
    node.inputs[1] = open->largest;
    Dims dims = read_at_bound(node).front().dims;
    dims[open->place] = -1;
    node.inputs[1] = whole_constants(dims);
  } else if (const Dims dims = node.required_list("sizes", 1);
             std::ranges::all_of(dims, [](int size) { return size > 0; })) {
    node.inputs[0] = of_length(node, value, count_of(dims) / others);
  }
  return by_batch_rule(node);
}

Results vary_expand(const Node& given) {
  Node node = given;
  const Value& value = given.input(0);
  const int own = varying_axis(value);
  const std::optional<OpenSize> open = open_size(node, 1);
  if (open) node.inputs[1] = open->largest;
  Dims sizes = node.required_list("sizes", 1);
  const int rank = std::max(value.rank(), rank_of(sizes));
  const int asked = open ? open->place : own + rank_of(sizes) - value.rank();
  if (!open) {
    if (own >= 0 && asked >= 0 && sizes[asked] > 1)
      node.inputs[0] = of_length(node, value, sizes[asked]);
    return by_batch_rule(node);
  }
  const int axis = asked + rank - rank_of(sizes);
  const int met = axis + value.rank() - rank;
  if (own >= 0 && own == met) {
    sizes[asked] = 1;
    node.inputs[1] = whole_constants(sizes);
    return by_batch_rule(node);
  }
  if (own >= 0 || (met >= 0 && value.dims[met] != 1)) fail(along_varying);
  return std::vector{with_count(node, read_at_bound(node).front(), axis, open->size)};
}

Results vary_constant_of_shape(const Node& given) {
  const OpenSize open = open_size(given, 0).value();
  Node node = given;
  node.inputs[0] = open.largest;
  return std::vector{with_count(node, read_at_bound(node).front(), open.place, open.size)};
}

Value at_least_zero(const Node& node, const Value& count) {
  return integral(node, Step::max, {count, whole_constant(0)});
}

Results vary_range(const Node& given) {
  const std::optional<OpenSize> end = open_size(given, 1);
  if (!end || !given.input(0).is_integral() || given.scalar(2, 1) != 1) return {};
  Node node = given;
  node.inputs[1] = end->largest;
  const Value count = integral(node, Step::subtract, {end->size, node.constant(0).reshaped({})});
  return std::vector{with_count(node, read_at_bound(node).front(), 0, at_least_zero(node, count))};
}

/// A suppression whose list is cut, as in keep[:300], may stop there.
Value for_first_places(const Node& node, Value value, const Value& end) {
  if (varying_axis(value) < 0 || !end.constant || end.at(0) < 1 || value.constant) return value;
  const Length& length = *value.varying->length;
  if (!length.first_places || length.source != value.stored) return value;
  const Value fewer = length.first_places(node, saturated(end.at(0)));
  value.stored = fewer.stored;
  return as_long_as(node, value, varying_axis(value), fewer, true);
}

/// One axis, from a constant start on, in steps of 1.
Results vary_slice(const Node& given) {
  Value value = given.input(0);
  if (given.opset < 10 || given.input(2).size() != 1) return {};
  const int axis = given.axis(given.list("axes", 3).value_or(Axes{0}).at(0), value.rank());
  const int own = varying_axis(value);
  const Value& end = given.input(2);
  if (own != axis && end.constant) return {};
  const int start = saturated(given.scalar(1, 0));
  if ((own >= 0 && own != axis) || start < 0 || given.scalar(4, 1) != 1) fail(along_varying);

  value = for_first_places(given, value, end);
  const Value length = own >= 0 ? count_in(value) : whole_constant(value.dims[axis]);
  const Value last = with_type(plain(end).reshaped({}), onnx_type::int64);
  const std::optional<Limits> limits = limits_of(end);
  const bool is_from_start = limits && limits->front().at(0) >= 0;
  Value count = integral(given, Step::min, {last, length});
  if (!is_from_start) {
    const Value from_end =
        integral(given, Step::add, {integral(given, Step::min, {last, whole_constant(0)}), length});
    count = integral(given, Step::select,
                     {integral(given, Step::less, {last, whole_constant(0)}), from_end, count});
  }
  if (start > 0 || !is_from_start)
    count = at_least_zero(given, integral(given, Step::subtract, {count, whole_constant(start)}));
  Node node = given;
  node.inputs[0] = value;
  node.inputs[2] = is_from_start ? limits->back() : whole_constants({value.dims[axis]});
  const Value result = read_at_bound(node).front();
  return std::vector{varying(node, result,
                             {axis, length_of(node, count, result.dims[axis]),
                              own >= 0 && value.varying->pads_with_indices})};
}

/// With a constant, after the end of one axis.
Results vary_pad(const Node& given) {
  Node node = given;
  const std::optional<OpenSize> open = open_size(node, 1);
  if (open) node.inputs[1] = open->largest;
  const Value& value = given.input(0);
  const std::vector<int> amounts = node.required_list("pads", 1);
  const int own = varying_axis(value);
  const int axis = open ? open->place - value.rank() : own;
  if (node.has(3) || std::ssize(amounts) != 2 * value.rank() || axis < 0 ||
      (own >= 0 && own != axis))
    return {};
  const int before = amounts[axis];
  const int after = amounts[axis + value.rank()];
  if (!open && before == 0 && after == 0) return {};
  if (node.text("mode", "constant") != "constant") fail(along_varying);
  node.inputs[0] = padded_with(node, value, node.scalar(2, node.real("value", 0)));
  Value count = own >= 0 ? count_in(value) : whole_constant(value.dims[axis]);
  count = integral(node, Step::add, {count, open ? open->size : whole_constant(after)});
  if (before != 0) count = integral(node, Step::add, {count, whole_constant(before)});
  return std::vector{with_count(node, read_at_bound(node).front(), axis, count)};
}

/// Along the varying axis, the padding between the parts is left out.
Results vary_concat(const Node& node) {
  const int axis = node.axis(node.integer("axis", 0), node.input(0).rank());
  const auto varies_there = [&](const std::optional<Value>& part) {
    return varying_axis(part.value()) == axis;
  };
  if (std::ranges::none_of(node.inputs, varies_there)) {
    Node filled = node;
    std::erase_if(filled.inputs, [&](const auto& part) { return part.value().dims.at(axis) == 0; });
    return filled.inputs.empty() ? std::nullopt : by_batch_rule(filled);
  }
  const Value whole = read_at_bound(node).front();
  const Value steps = counting(node, whole.dims[axis]);
  Value places = steps;
  Value count = whole_constant(0);
  for (const std::optional<Value>& part : node.inputs) {
    const Value bound = whole_constant(part.value().dims[axis]);
    if (varying_axis(part.value()) >= 0 && !varies_there(part)) fail(along_varying);
    count = integral(node, Step::add, {count, varies_there(part) ? count_in(part.value()) : bound});
    if (!varies_there(part)) continue;
    const Value gap = integral(node, Step::subtract, {bound, count_in(part.value())});
    const Value is_past = integral(node, Step::less_or_equal, {count, steps});
    places = integral(node, Step::add, {places, integral(node, Step::multiply, {is_past, gap})});
  }
  places = integral(node, Step::min, {places, whole_constant(whole.dims[axis] - 1)});
  return std::vector{with_count(node, gathered(node, whole, axis, places), axis, count)};
}

/// Makes the second input safe to follow, padding and all, if it `runs_along` the first's varying
/// axis.
void secure_indices(Node& node, bool runs_along) {
  Value& indices = node.inputs.at(1).value();
  if (runs_along) {
    const Value places = integral(node, Step::place, {plain(indices), count_in(node.input(0))});
    indices = varying_axis(indices) >= 0 ? as_long_as(node, places, varying_axis(indices), indices)
                                         : places;
  }
  if (varying_axis(indices) >= 0 && !indices.varying->pads_with_indices)
    indices = padded_with(node, indices, 0);
}

/// For indices that take the place of the data's axes from `first` up to `end`.
Results gather_varying(const Node& given, int first, int end, int index_axes) {
  const int own = open_axis(given, 0);
  const int listed = open_axis(given, 1);
  const bool runs_along = own >= first && own < end;
  if (own < 0 && listed < 0) return {};
  if ((runs_along && end > first + 1) || (!runs_along && own >= 0 && listed >= 0) ||
      listed >= index_axes)
    fail(along_varying);
  Node node = given;
  secure_indices(node, runs_along);
  const Value result = read_at_bound(node).front();
  if (listed >= 0) return std::vector{as_long_as(node, result, first + listed, node.input(1))};
  if (runs_along) return std::vector{result};
  return std::vector{as_long_as(node, result, own < first ? own : own + first + index_axes - end,
                                node.input(0), true)};
}

Results vary_gather(const Node& node) {
  const int axis = node.axis(node.integer("axis", 0), node.input(0).rank());
  return gather_varying(node, axis, axis + 1, node.input(1).rank());
}

Results vary_gather_nd(const Node& node) {
  const Dims& tuples = node.input(1).dims;
  if (node.integer("batch_dims", 0) != 0 || tuples.empty()) fail(along_varying);
  return gather_varying(node, 0, tuples.back(), rank_of(tuples) - 1);
}

Results vary_gather_elements(const Node& given) {
  Node node = given;
  const int own = open_axis(node, 0);
  const bool runs_along = own == node.axis(node.integer("axis", 0), node.input(0).rank());
  const int listed = open_axis(node, 1);
  if (own >= 0 && !runs_along && own != listed) fail(along_varying);
  secure_indices(node, runs_along);
  const Value result = read_at_bound(node).front();
  return std::vector{listed >= 0 ? as_long_as(node, result, listed, node.input(1)) : result};
}

/// The updates in the padding are left out.
Results vary_scatter(const Node& given) {
  Node node = given;
  const bool by_slices = node.record.type == "ScatterND";
  const int listed = open_axis(node, 1);
  const int own = open_axis(node, 2);
  if (open_axis(node, 0) >= 0 || (listed >= 0 && own != listed)) fail(along_varying);
  if (listed < 0 && own >= 0) {
    const int outer = node.input(1).rank() - (by_slices ? 1 : 0);
    const int length = own < outer ? node.input(1).dims[own]
                                   : node.input(0).dims.at(own - outer + node.input(1).dims.back());
    node.inputs[2] = of_length(node, node.input(2), length);
  }
  if (listed < 0) return read_at_bound(node);
  equalise(node, {1, 2});
  const Value indices = plain(padded_with(node, node.input(1), -past_all));
  const Value data = plain(node.input(0));
  const Scatter how{.join = join_of(node), .skips = true};
  if (by_slices)
    return std::vector{scattered_slices(node, data, indices, plain(node.input(2)), how)};
  const int axis = node.axis(node.integer("axis", 0), data.rank());
  return std::vector{scattered_elements(node, data, axis, indices, plain(node.input(2)), how)};
}

Results vary_top_k(const Node& given) {
  Node node = given;
  const Value& value = given.input(0);
  const int axis = node.axis(node.integer("axis", -1), value.rank());
  const int own = varying_axis(value);
  const std::optional<OpenSize> open = open_size(node, 1);
  if (own != axis && !open) return {};
  if (own >= 0 && own != axis) fail(along_varying);
  const int most =
      open ? saturated(open->largest.at(0)) : saturated(node.scalar(1, node.integer("k", 0)));
  node.inputs.resize(2);
  node.inputs[0] = padded_with(node, value, node.integer("largest", 1) != 0 ? -past_all : past_all);
  node.inputs[1] = whole_constants({open ? std::min(most, value.dims[axis]) : most});
  Value count = open ? open->size : whole_constant(most);
  const Value length = own >= 0 ? count_in(value) : whole_constant(value.dims[axis]);
  count = integral(node, Step::same, {count, integral(node, Step::min, {count, length})});
  std::vector<Value> outputs = read_at_bound(node);
  const std::shared_ptr<const Length> shared = length_of(node, count, outputs.front().dims[axis]);
  for (Value& output : outputs) {
    output = varying(node, output, {axis, shared});
    if (!open) output = of_length(node, output, most);
  }
  return outputs;
}

Results vary_suppression(const Node& given) {
  Node node = given;
  if (open_axis(node, 0) != 1 || open_axis(node, 1) != 2) return {};
  equalise(node, {0, 1});
  node.inputs[1] = padded_with(node, node.input(1), -past_all);
  node.inputs.resize(5);
  if (!node.has(4)) node.inputs[4] = real_constant(-past_all);
  return read_at_bound(node);
}

Results vary_nonzero(const Node& given) {
  Node node = given;
  node.inputs[0] = padded_with(node, node.input(0), 0);
  return read_at_bound(node);
}

Results vary_roi_align(const Node& given) {
  Node node = given;
  if (open_axis(node, 0) >= 0 || open_axis(node, 1) != 0 || open_axis(node, 2) != 0) return {};
  equalise(node, {1, 2});
  for (const int input : {1, 2}) node.inputs[input] = padded_with(node, node.input(input), 0);
  return std::vector{as_long_as(node, read_at_bound(node).front(), 0, node.input(1))};
}

/// Padding must not stop the run, as a divisor of 0 would, or a NaN that is made an integer.
Results vary_fallible(const Node& given) {
  const bool is_cast = given.record.type == "Cast";
  const bool can_stop =
      is_cast ? is_real_type(type_of(given.input(0))) && is_integer_type(given.integer("to", 0))
              : given.input(0).is_integral();
  if (!can_stop) return {};
  Node node = given;
  const int input = is_cast ? 0 : 1;
  node.inputs[input] = padded_with(node, node.input(input), 1);
  return by_batch_rule(node);
}

/// For an operator whose results that number does not change. With `keeps`, they vary too.
template <int neutral, bool keeps = false>
Results vary_with_neutral(const Node& given) {
  if (Results apart = by_batch_rule(given)) return apart;
  Node node = given;
  node.inputs[0] =
      padded_with(node, node.input(0), std::abs(neutral) > 1 ? neutral * past_all : neutral);
  const Value result = read_at_bound(node).front();
  return std::vector{keeps ? as_long_as(node, result, open_axis(node, 0), node.input(0)) : result};
}

Results vary_mean(const Node& node) {
  if (Results apart = by_batch_rule(node)) return apart;
  const Value& value = node.input(0);
  if (value.is_integral()) fail(along_varying);
  const Value share =
      combine(node, Arithmetic::Kind::divide, stored_as_reals(node, count_in(value)),
              real_constant(value.dims[varying_axis(value)]));
  const Value diluted = vary_with_neutral<0>(node).value().front();
  return std::vector{typed_like(combine(node, Arithmetic::Kind::divide, diluted, share), value)};
}

using LengthRule = Results (*)(const Node&);

/// For the operators that the batch rules do not settle. An empty result leaves the node to those.
LengthRule length_rule_of(const std::string& type) {
  constexpr int lowest = -2;
  constexpr int highest = 2;
  static const std::map<std::string_view, LengthRule> rules{
      {"ArgMax", vary_with_neutral<lowest>},
      {"ArgMin", vary_with_neutral<highest>},
      {"Cast", vary_fallible},
      {"Concat", vary_concat},
      {"ConstantOfShape", vary_constant_of_shape},
      {"CumSum", vary_with_neutral<0, true>},
      {"Div", vary_fallible},
      {"Expand", vary_expand},
      {"Gather", vary_gather},
      {"GatherElements", vary_gather_elements},
      {"GatherND", vary_gather_nd},
      {"LogSoftmax", vary_with_neutral<lowest, true>},
      {"Mod", vary_fallible},
      {"NonMaxSuppression", vary_suppression},
      {"NonZero", vary_nonzero},
      {"Pad", vary_pad},
      {"Range", vary_range},
      {"ReduceL1", vary_with_neutral<0>},
      {"ReduceL2", vary_with_neutral<0>},
      {"ReduceMax", vary_with_neutral<lowest>},
      {"ReduceMean", vary_mean},
      {"ReduceMin", vary_with_neutral<highest>},
      {"ReduceProd", vary_with_neutral<1>},
      {"ReduceSum", vary_with_neutral<0>},
      {"ReduceSumSquare", vary_with_neutral<0>},
      {"Reshape", vary_reshape},
      {"RoiAlign", vary_roi_align},
      {"ScatterElements", vary_scatter},
      {"ScatterND", vary_scatter},
      {"Shape", vary_shape},
      {"Size", vary_shape},
      {"Slice", vary_slice},
      {"Softmax", vary_with_neutral<lowest, true>},
      {"TopK", vary_top_k}};
  const auto found = rules.find(type);
  return found == rules.end() ? nullptr : found->second;
}

}  // namespace

std::shared_ptr<const Length> length_of(const Node& node, const Value& count, int bound) {
  const Value whole = with_type(plain(count), onnx_type::int64);
  if (bound == 0) return std::make_shared<const Length>(Length{whole, counting(node, 0)});
  return std::make_shared<const Length>(
      Length{whole, integral(node, Step::less, {counting(node, bound), whole})});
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
  const LengthRule rule = length_rule_of(node.record.type);
  Results results = rule != nullptr ? rule(node) : std::nullopt;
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
