// Operators that make constants, mostly for the arithmetic that exporters do on shapes.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "io/onnx/node.hpp"

namespace cnn::importer {
namespace {

Value read_constant(const Node& node) {
  for (const char* name : {"value", "value_float", "value_floats", "value_int", "value_ints"}) {
    if (const Value* value = node.attribute(name)) return *value;
  }
  fail("only dense constants of numbers are supported");
}

Value read_constant_of_shape(const Node& node) {
  const Value* value = node.attribute("value");
  return node.builder.expanded(value != nullptr ? value->reshaped({}) : real_constant(0),
                               broadcast(node.required_list("sizes", 0), {}));
}

Value read_shape(const Node& node) {
  const Value& value = node.input(0);
  const auto bound = [&](const char* name, int usual) {
    const int axis = node.integer(name, usual);
    return std::clamp(axis < 0 ? axis + value.rank() : axis, 0, value.rank());
  };
  const int first = bound("start", 0);
  return node.computed({std::max(bound("end", value.rank()) - first, 0)}, true, [&](int index) {
    const bool is_batch = first + index == 0 && !value.constant;
    return value.dims[first + index] * (is_batch ? node.batch : 1.0);
  });
}

Value read_size(const Node& node) {
  const Value& value = node.input(0);
  return node.computed({}, true,
                       [&](int) { return value.size() * (value.constant ? 1.0 : node.batch); });
}

Value read_range(const Node& node) {
  const double start = node.scalar(0, 0);
  const double step = node.scalar(2, 1);
  const int count = std::max(saturated(std::ceil((node.scalar(1, 0) - start) / step)), 0);
  return node.computed({count}, node.constant(0).is_integral(),
                       [&](int index) { return start + index * step; });
}

Value read_product(const Node& node) {
  const Value& value = node.constant(0);
  if (value.rank() != 1 || !value.is_integral()) fail("only a product of sizes is supported");
  double product = 1;
  for (const int size : node.required_list("sizes", 0)) product *= size;
  return node.computed(Dims(node.integer("keepdims", 1) != 0 ? 1 : 0, 1), true,
                       [&](int) { return product; });
}

/// Values from the image stay real: the session's precision decides their type.
Value cast(const Node& node, bool integral, bool boolean) {
  const Value& value = node.input(0);
  if (!value.constant && integral) fail("values from the image can only be cast to floats");
  if (!value.constant || (value.is_integral() == integral && !boolean)) return value;
  return node.computed(value.dims, integral, [&](int index) {
    return boolean ? static_cast<double>(value.at(index) != 0) : value.at(index);
  });
}

Value read_cast(const Node& node) {
  const int type = node.integer("to", 0);
  return cast(node, !is_real_type(type), is_bool_type(type));
}

Value read_cast_like(const Node& node) {
  return cast(node, node.input(1).constant && node.input(1).is_integral(), false);
}

}  // namespace

Operators constant_operators() {
  return {{"Cast", one_output(read_cast)},
          {"CastLike", one_output(read_cast_like)},
          {"Constant", one_output(read_constant)},
          {"ConstantOfShape", one_output(read_constant_of_shape)},
          {"Range", one_output(read_range)},
          {"ReduceProd", one_output(read_product)},
          {"Shape", one_output(read_shape)},
          {"Size", one_output(read_size)}};
}

}  // namespace cnn::importer
