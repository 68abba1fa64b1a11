#include <algorithm>

#include "core/fail.hpp"
#include "io/onnx/indexing.hpp"
#include "io/onnx/integers.hpp"
#include "io/onnx/length_limits.hpp"
#include "io/onnx/length_rules.hpp"

namespace cnn::importer {
namespace {

/// Makes the second input safe to follow, padding and all, if it `runs_along` the first's varying
/// axis.
void secure_indices(Node& node, bool runs_along) {
  Value& indices = node.inputs.at(1).value();
  if (runs_along) {
    const Value places =
        integral(node, Integral::Kind::place, {plain(indices), count_in(node.input(0))});
    indices = varying_axis(indices) >= 0 ? as_long_as(node, places, varying_axis(indices), indices)
                                         : places;
  }
  if (varying_axis(indices) >= 0 && !indices.varying->pads_with_indices)
    indices = padded_with(node, indices, 0);
}

/// For indices that take the place of the data's axes from `first` up to `end`.
LengthResults gather_varying(const Node& given, int first, int end, int index_axes) {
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

}  // namespace

LengthResults vary_gather(const Node& node) {
  const int axis = node.axis(node.integer("axis", 0), node.input(0).rank());
  return gather_varying(node, axis, axis + 1, node.input(1).rank());
}

LengthResults vary_gather_nd(const Node& node) {
  const Dims& tuples = node.input(1).dims;
  if (node.integer("batch_dims", 0) != 0 || tuples.empty()) fail(along_varying);
  return gather_varying(node, 0, tuples.back(), rank_of(tuples) - 1);
}

LengthResults vary_gather_elements(const Node& given) {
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
LengthResults vary_scatter(const Node& given) {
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

LengthResults vary_top_k(const Node& given) {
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
  count = integral(node, Integral::Kind::same,
                   {count, integral(node, Integral::Kind::min, {count, length})});
  std::vector<Value> outputs = read_at_bound(node);
  const std::shared_ptr<const Length> shared = length_of(node, count, outputs.front().dims[axis]);
  for (Value& output : outputs) {
    output = varying(node, output, {axis, shared});
    if (!open) output = of_length(node, output, most);
  }
  return outputs;
}

LengthResults vary_suppression(const Node& given) {
  Node node = given;
  if (open_axis(node, 0) != 1 || open_axis(node, 1) != 2) return {};
  equalise(node, {0, 1});
  node.inputs[1] = padded_with(node, node.input(1), -past_all);
  node.inputs.resize(5);
  if (!node.has(4)) node.inputs[4] = real_constant(-past_all);
  return read_at_bound(node);
}

LengthResults vary_nonzero(const Node& given) {
  Node node = given;
  node.inputs[0] = padded_with(node, node.input(0), 0);
  return read_at_bound(node);
}

LengthResults vary_roi_align(const Node& given) {
  Node node = given;
  if (open_axis(node, 0) >= 0 || open_axis(node, 1) != 0 || open_axis(node, 2) != 0) return {};
  equalise(node, {1, 2});
  for (const int input : {1, 2}) node.inputs[input] = padded_with(node, node.input(input), 0);
  return std::vector{as_long_as(node, read_at_bound(node).front(), 0, node.input(1))};
}

/// Padding must not stop the run, as a divisor of 0 would, or a NaN that is made an integer.
LengthResults vary_fallible(const Node& given) {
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

LengthResults with_neutral_padding(const Node& given, double neutral, bool keeps) {
  if (LengthResults apart = by_batch_rule(given)) return apart;
  Node node = given;
  node.inputs[0] = padded_with(node, node.input(0), neutral);
  const Value result = read_at_bound(node).front();
  return std::vector{keeps ? as_long_as(node, result, open_axis(node, 0), node.input(0)) : result};
}

LengthResults vary_mean(const Node& node) {
  if (LengthResults apart = by_batch_rule(node)) return apart;
  const Value& value = node.input(0);
  if (value.is_integral()) fail(along_varying);
  const Value share =
      combine(node, Arithmetic::Kind::divide, stored_as_reals(node, count_in(value)),
              real_constant(value.dims[varying_axis(value)]));
  const Value diluted = with_neutral_padding(node, 0, false).value().front();
  return std::vector{typed_like(combine(node, Arithmetic::Kind::divide, diluted, share), value)};
}

}  // namespace cnn::importer
