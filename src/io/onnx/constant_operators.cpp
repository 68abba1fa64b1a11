// Operators that make constants, mostly for the arithmetic that exporters do on shapes.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

Value read_constant(const Node& node) {
  for (const char* name : {"value", "value_float", "value_floats", "value_int", "value_ints"}) {
    if (const Value* value = node.attribute(name)) return *value;
  }
  fail("only dense constants of numbers are supported");
}

Value read_constant_of_shape(const Node& node) {
  const Value* given = node.attribute("value");
  const Value value = given != nullptr ? *given : real_constant(0);
  const Dims dims = broadcast(node.required_list("sizes", 0), {});
  return with_type(node.builder.expanded(value.reshaped({}), dims), type_of(value));
}

Value read_shape(const Node& node) {
  const Value& value = node.input(0);
  const auto bound = [&](const char* name, int usual) {
    const int axis = node.integer(name, usual);
    return std::clamp(axis < 0 ? axis + value.rank() : axis, 0, value.rank());
  };
  const int first = bound("start", 0);
  return node.computed({std::max(bound("end", value.rank()) - first, 0)}, true,
                       [&](int index) { return value.dims[first + index]; });
}

Value read_size(const Node& node) { return Value::of({}, std::vector{node.input(0).size()}); }

Value read_range(const Node& node) {
  const double start = node.scalar(0, 0);
  const double step = node.scalar(2, 1);
  const int count = std::max(saturated(std::ceil((node.scalar(1, 0) - start) / step)), 0);
  return node.computed({count}, node.constant(0).is_integral(),
                       [&](int index) { return start + index * step; });
}

}  // namespace

Operators constant_operators() {
  return {{"Constant", {one_output(read_constant), mixes_images, Typing::own}},
          {"ConstantOfShape",
           {one_output(read_constant_of_shape), mixes_images, Typing::own, vary_constant_of_shape}},
          {"Range", {one_output(read_range), mixes_images, Typing::own, vary_range}},
          {"Shape", {one_output(read_shape), sees_only_sizes, Typing::own, vary_shape}},
          {"Size", {one_output(read_size), sees_only_sizes, Typing::own, vary_shape}}};
}

}  // namespace cnn::importer
