#include "engine/run/tensor_runner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/host_tensor.hpp"
#include "core/stopwatch.hpp"
#include "engine/run/input_check.hpp"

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
  if (is_real(input.type) && !is_real(tensor.type)) {
    fail("the input '{}' must be {}, not {}: tensors are not normalised", input.name,
         to_string(input.type), to_string(tensor.type));
  }
  try {
    check_values_fill_shape(tensor);
  } catch (const InputError& error) {
    fail("the input '{}': {}", input.name, error.what());
  }
  return dims;
}

/// `values` start at number `first` of their input.
void require_valid(std::span<const float> values, const GraphInput& input, std::size_t first) {
  const bool bytes = input.type == ValueType::uint8;
  if (!bytes && all_finite(values)) return;
  const auto bad = std::ranges::find_if_not(values, [bytes](float value) {
    return bytes ? value >= 0 && value <= 255 && value == std::floor(value) : std::isfinite(value);
  });
  if (bad == values.end()) return;
  fail("value {} of the input '{}' is {}{}", first + (bad - values.begin()), input.name, *bad,
       bytes ? ", and the model takes bytes" : "");
}

void upload_input(const Network& network, std::size_t port, const HostTensor& tensor,
                  std::size_t first, std::size_t images) {
  const GraphInput& input = network.fused().graph.inputs[port];
  const std::size_t size = input.shape.size();
  const auto values = input.batched ? std::span(tensor.values).subspan(first * size, images * size)
                                    : std::span(tensor.values);
  require_valid(values, input, input.batched ? first * size : 0);
  for (std::size_t copy = 0; copy < (input.batched ? 1 : images); ++copy) {
    network.context().queue().enqueueWriteBuffer(network.buffer_of(network.plan().inputs[port]),
                                                 CL_TRUE, copy * values.size_bytes(),
                                                 values.size_bytes(), values.data());
  }
}

/// Shapes the values of `images` whole images, one after another, as the model's file does.
HostTensor assemble(const GraphOutput& output, std::vector<float> values, std::size_t images) {
  if (!is_real(output.type)) {
    for (float& value : values) value = std::nearbyint(value);
  }
  HostTensor tensor{output.dims, std::move(values), output.type};
  if (images == 1) return tensor;
  if (output.batch_axis < 0) tensor.shape.insert(tensor.shape.begin(), 1);
  tensor.shape.at(std::max(output.batch_axis, 0)) *= static_cast<int>(images);

  const std::size_t run = output.batch_run;
  if (run == 0 || run * images == tensor.values.size()) return tensor;
  const std::size_t runs = tensor.values.size() / images / run;
  std::vector<float> turned(tensor.values.size());
  for (std::size_t at = 0; at < images * runs; ++at)
    std::copy_n(&tensor.values[at * run], run, &turned[(at % runs * images + at / runs) * run]);
  tensor.values = std::move(turned);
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

Feeding match_inputs(const Graph& graph, const NamedTensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    if (std::ranges::count(graph.inputs, name, &GraphInput::name) > 0) continue;
    std::string names;
    for (const GraphInput& input : graph.inputs) names += fmt::format(" '{}'", input.name);
    fail("the model has no input '{}'. It has{}", name, names);
  }
  Feeding feeding;
  for (const GraphInput& input : graph.inputs) {
    if (!tensors.contains(input.name)) fail("the input '{}' is missing", input.name);
    const HostTensor& tensor = tensors.at(input.name);
    feeding.dims.push_back(dims_for_one_image(input, tensor));
    if (!input.batched) continue;
    const std::size_t images = tensor.shape.front();
    if (images == 0) fail("the input '{}' has no images", input.name);
    if (feeding.images > 0 && images != feeding.images)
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

NamedTensors run_tensors(Network& network, const NamedTensors& inputs,
                         std::vector<double>& step_seconds) {
  const Graph& graph = network.fused().graph;
  const Plan& plan = network.plan();
  const cl::CommandQueue& queue = network.context().queue();
  const std::size_t total = match_inputs(graph, inputs).images;
  require_batch_of(graph, total);
  std::vector<std::vector<float>> results;
  results.reserve(graph.outputs.size());
  for (const GraphOutput& output : graph.outputs)
    results.emplace_back(total * graph.shape_of(output.value).size());

  step_seconds.assign(plan.steps.size(), 0);
  network.clear_overflow();
  for (std::size_t first = 0; first < total; first += plan.batch()) {
    const auto images = static_cast<int>(std::min<std::size_t>(plan.batch(), total - first));
    for (std::size_t port = 0; port < graph.inputs.size(); ++port)
      upload_input(network, port, inputs.at(graph.inputs[port].name), first, images);
    Network::Events steps;
    network.enqueue(images, &steps);
    for (std::size_t step = 0; step < steps.size(); ++step) {
      cl::Event::waitForEvents(steps[step]);
      if (!network.context().profiling()) continue;
      for (const cl::Event& launch : steps[step]) step_seconds[step] += seconds_of(launch);
    }

    cl_int overflow = 0;
    queue.enqueueReadBuffer(network.overflow_flag(), CL_TRUE, 0, sizeof overflow, &overflow);
    network.require_no_overflow(overflow, first, images);
    for (std::size_t port = 0; port < graph.outputs.size(); ++port) {
      const std::size_t size = results[port].size() / total;
      queue.enqueueReadBuffer(network.buffer_of(plan.outputs[port]), CL_TRUE, 0,
                              sizeof(float) * images * size, &results[port][first * size]);
    }
  }
  NamedTensors outputs;
  for (std::size_t port = 0; port < graph.outputs.size(); ++port) {
    const GraphOutput& output = graph.outputs[port];
    outputs[output.name] = assemble(output, std::move(results[port]), total);
  }
  return outputs;
}

std::vector<double> time_tensors(Network& network, const NamedTensors& inputs, int batches,
                                 int samples) {
  if (batches < 1) fail("there is nothing to time");
  const Graph& graph = network.fused().graph;
  const std::size_t images =
      std::min<std::size_t>(match_inputs(graph, inputs).images, network.plan().batch());
  for (std::size_t port = 0; port < graph.inputs.size(); ++port)
    upload_input(network, port, inputs.at(graph.inputs[port].name), 0, images);

  std::vector<double> seconds;
  while (std::ssize(seconds) < samples) {
    const Stopwatch stopwatch;
    for (int batch = 0; batch < batches; ++batch) network.enqueue(static_cast<int>(images));
    network.context().queue().finish();
    seconds.push_back(stopwatch.seconds() / batches);
  }
  return seconds;
}

}  // namespace cnn
