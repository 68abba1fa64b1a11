#include "io/onnx/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/fail.hpp"
#include "graph/check.hpp"
#include "graph/limits.hpp"
#include "io/file/text.hpp"
#include "io/onnx/builder.hpp"

namespace cnn::importer {
namespace {

bool is_colour_count(int size) { return size == 1 || size == 3; }

/// Follows the input to the first node that tells which axis holds the channels.
bool is_channels_last(const OnnxFile& file, const PortRecord& input) {
  const std::set<std::string> keep_axes{"Add", "Cast", "Clip", "Div", "Identity",
                                        "Mul", "Pad",  "Relu", "Sub"};
  std::set<std::string> images{input.name};
  for (const NodeRecord& node : file.nodes) {
    if (std::ranges::none_of(node.inputs, [&](auto& name) { return images.contains(name); }))
      continue;
    if (node.type.starts_with("Conv") || node.type.ends_with("Pool")) return false;
    if (keep_axes.contains(node.type)) images.insert(node.outputs.begin(), node.outputs.end());
    if (node.type != "Transpose" || !node.attributes.contains("perm")) continue;
    const auto* order = std::get_if<Value>(&node.attributes.at("perm"));
    if (order != nullptr && order->size() == 4 && order->integers() == Axes{0, 3, 1, 2})
      return true;
  }
  return is_colour_count(input.dims[3]) && !is_colour_count(input.dims[1]) &&
         (input.dims[2] == 0 || input.dims[3] < input.dims[2]);
}

/// A row of 784 or 3072 values is a flattened square picture.
Shape unflattened(int size) {
  if (size == 0) return {0, 1, 1};
  for (const int channels : {1, 3}) {
    const auto side = static_cast<int>(std::lround(std::sqrt(size / channels)));
    if (channels * side * side == size) return {channels, side, side};
  }
  return {size, 1, 1};
}

Frame frame_of_input(const GraphInput& input) {
  if (input.channels_last) return {Axes{3}, Axes{1}, Axes{2}};
  Axes axes(input.dims.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (axes.size() <= 2) return {axes};
  return {Axes(axes.begin(), axes.end() - 2), Axes{axes.end()[-2]}, Axes{axes.back()}};
}

}  // namespace

int fixed_batch(const OnnxFile& file) {
  if (file.inputs.empty()) fail("it has no input");
  const PortRecord& first = file.inputs.front();
  if (first.dims.size() < 2) {
    fail("expected an input of 2 or more axes, the batch first; {} has {}", excerpt(first.name),
         first.dims.size());
  }
  return first.dims.front();
}

std::vector<GraphInput> describe_inputs(const OnnxFile& file, const std::vector<Dims>& dims) {
  const int batch = fixed_batch(file);
  std::vector<GraphInput> inputs;
  for (const PortRecord& port : file.inputs) {
    if (std::ranges::count(file.inputs, port.name, &PortRecord::name) > 1)
      fail("two of its inputs are named {}", excerpt(port.name));
    GraphInput input{.name = port.name,
                     .dims = dims.empty() ? port.dims : dims.at(inputs.size()),
                     .channels_last = port.dims.size() == 4 && is_channels_last(file, port),
                     .type = port.type,
                     .batched = !port.dims.empty() && port.dims.front() == batch};
    if (input.batched) input.dims.front() = 1;
    if (!input.batched && batch > 1)
      fail("its input {} does not have the batch of {} first", excerpt(port.name), batch);
    const int size = count_of(input.dims);
    const bool is_flat_image = inputs.empty() && input.dims.size() == 2;
    input.shape = is_flat_image ? unflattened(size) : shape_in(input.dims, frame_of_input(input));
    if (size > 0) check_shape(input.shape);
    inputs.push_back(std::move(input));
  }
  if (inputs.front().shape.channels > limits::side)
    fail("an input may have {} channels", limits::side);
  return inputs;
}

Value value_of_input(const Graph& graph, ValueId index) {
  const GraphInput& input = graph.inputs.at(index);
  Value value = Builder::lift(index, input.dims, frame_of_input(input));
  value.holds_integers = !is_real(input.type);
  return value;
}

}  // namespace cnn::importer
