#include "engine/run/feeding.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/fail.hpp"

namespace cnn {
namespace {

/// Such as "[n, 3, ?, ?]".
std::string wanted_shape(const GraphInput& input) {
  std::vector<std::string> sizes;
  sizes.reserve(input.dims.size());
  for (const int size : input.dims) sizes.push_back(size == 0 ? "?" : std::to_string(size));
  if (input.batched) sizes.front() = "n";
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

Dims dims_for_one_image(const GraphInput& input, const HostTensor& tensor) {
  Dims dims = tensor.shape;
  if (input.batched && !dims.empty()) dims.front() = 1;
  const auto suits = [](int size, int wanted) { return wanted == 0 ? size > 0 : size == wanted; };
  if (!std::ranges::equal(dims, input.dims, suits)) {
    fail("the input '{}' must be {}, not [{}]", input.name, wanted_shape(input),
         fmt::join(tensor.shape, ", "));
  }
  try {
    tensor.check();
  } catch (const InputError& error) {
    fail("the input '{}': {}", input.name, error.what());
  }
  return dims;
}

}  // namespace

Feeding match_inputs(const Graph& graph, const NamedTensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    if (std::ranges::count(graph.inputs, name, &GraphInput::name) > 0) continue;
    std::string names;
    for (const GraphInput& input : graph.inputs) names += fmt::format(" '{}'", input.name);
    fail("the model has no input '{}'. It has{}", name, names);
  }
  Feeding feeding;
  bool counted = false;
  for (const GraphInput& input : graph.inputs) {
    if (!tensors.contains(input.name)) fail("the input '{}' is missing", input.name);
    const HostTensor& tensor = tensors.at(input.name);
    feeding.dims.push_back(dims_for_one_image(input, tensor));
    if (!input.batched) continue;
    const std::size_t images = tensor.shape.front();
    if (std::exchange(counted, true) && images != feeding.images)
      fail("the input '{}' has {} images, and another has {}", input.name, images, feeding.images);
    feeding.images = images;
  }
  return feeding;
}

void require_batch_of(const Graph& graph, std::size_t images) {
  for (const GraphOutput& output : graph.outputs) {
    if (images > 1 && !output.obstacle.empty())
      fail("the model runs one image at a time, not {}: {}", images, output.obstacle);
  }
}

std::vector<int> shape_for(const GraphOutput& output, std::size_t images) {
  return TensorInfo{output.name, output.known_dims(), output.type, output.batch_axis}.shape_for(
      images);
}

}  // namespace cnn
