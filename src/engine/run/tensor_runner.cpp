#include "engine/run/tensor_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"

namespace cnn {
namespace {

/// How many images a tensor holds for an input.
std::size_t count_images(const GraphInput& input, const HostTensor& tensor) {
  const auto rest = std::span(input.dims).subspan(1);
  if (tensor.shape.empty() || tensor.shape[0] < 0 ||
      !std::ranges::equal(std::span(tensor.shape).subspan(1), rest)) {
    fail("the input '{}' must be [n, {}], not [{}]", input.name, fmt::join(rest, ", "),
         fmt::join(tensor.shape, ", "));
  }
  const std::size_t images = tensor.shape[0];
  if (tensor.values.size() != images * input.shape.size()) {
    fail("the input '{}' is [{}], but has {} values", input.name, fmt::join(tensor.shape, ", "),
         tensor.values.size());
  }
  return images;
}

std::size_t count_images(const Graph& graph, const NamedTensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    if (std::ranges::count(graph.inputs, name, &GraphInput::name) > 0) continue;
    fail("the model has no input '{}'. Its first is '{}'", name, graph.inputs.front().name);
  }
  std::optional<std::size_t> common;
  for (const GraphInput& input : graph.inputs) {
    if (!tensors.contains(input.name)) fail("the input '{}' is missing", input.name);
    const std::size_t images = count_images(input, tensors.at(input.name));
    if (common && images != common)
      fail("the input '{}' has {} images, and another has {}", input.name, images, *common);
    common = images;
  }
  return common.value();
}

/// `values` start at number `first` of their input.
void require_finite(std::span<const float> values, const std::string& name, std::size_t first) {
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (bad != values.end())
    fail("value {} of the input '{}' is {}", first + (bad - values.begin()), name, *bad);
}

HostTensor blank_output(const Graph& graph, const GraphOutput& output, std::size_t images) {
  HostTensor tensor{output.dims, std::vector<float>(images * graph.shape_of(output.value).size())};
  if (tensor.shape.empty() && images != 1) tensor.shape = {1};
  if (!tensor.shape.empty()) tensor.shape[0] *= static_cast<int>(images);
  return tensor;
}

}  // namespace

PlanOptions with_host_ports(PlanOptions options, const Graph& graph) {
  options.fp32_inputs = true;
  for (const GraphInput& input : graph.inputs) {
    options.input_layouts.emplace_back(input.channels_last ? interleaved : planar);
  }
  options.output_layouts.assign(graph.outputs.size(), planar);
  return options;
}

NamedTensors run_tensors(Network& network, const NamedTensors& inputs) {
  const Graph& graph = network.fused().graph;
  const Plan& plan = network.plan();
  const cl::CommandQueue& queue = network.context().queue();
  const std::size_t total = count_images(graph, inputs);
  NamedTensors outputs;
  for (const GraphOutput& output : graph.outputs)
    outputs[output.name] = blank_output(graph, output, total);

  network.clear_overflow();
  for (std::size_t first = 0; first < total; first += plan.batch()) {
    const auto images = static_cast<int>(std::min<std::size_t>(plan.batch(), total - first));
    for (std::size_t port = 0; port < graph.inputs.size(); ++port) {
      const GraphInput& input = graph.inputs[port];
      const auto values = std::span(inputs.at(input.name).values)
                              .subspan(first * input.shape.size(), images * input.shape.size());
      require_finite(values, input.name, first * input.shape.size());
      queue.enqueueWriteBuffer(network.buffer_of(plan.inputs[port]), CL_TRUE, 0,
                               values.size_bytes(), values.data());
    }
    Network::Events steps;
    network.enqueue(images, &steps);
    for (const std::vector<cl::Event>& launches : steps) cl::Event::waitForEvents(launches);

    cl_int overflow = 0;
    queue.enqueueReadBuffer(network.overflow_flag(), CL_TRUE, 0, sizeof overflow, &overflow);
    network.require_no_overflow(overflow, first, images);
    for (std::size_t port = 0; port < graph.outputs.size(); ++port) {
      const std::size_t size = graph.shape_of(graph.outputs[port].value).size();
      queue.enqueueReadBuffer(network.buffer_of(plan.outputs[port]), CL_TRUE, 0,
                              sizeof(float) * images * size,
                              &outputs[graph.outputs[port].name].values[first * size]);
    }
  }
  return outputs;
}

}  // namespace cnn
