#include "engine/check/check.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "engine/check/transfer.hpp"
#include "reference/reference.hpp"

namespace cnn {
namespace {

bool is_exact(const Task& task) { return task.is_integer() && task.convolution() != nullptr; }

Maps expected_output(const Task& task, std::span<const Maps> inputs) {
  const Quantisation& quantisation = task.output.quantisation;
  const bool quantised = task.output.element == Element::u8;
  if (is_exact(task)) {
    std::vector<Quantisation> input_quantisations;
    input_quantisations.reserve(task.inputs.size());
    for (const Tensor& input : task.inputs) input_quantisations.push_back(input.quantisation);
    return reference::run_integer(task.layer, inputs, input_quantisations,
                                  quantised ? std::optional(quantisation) : std::nullopt);
  }
  Maps expected = reference::run(task.layer, inputs);
  if (!quantised) return expected;
  for (double& value : expected.values) {
    value = std::clamp<double>(value, quantisation.dequantise(0), quantisation.dequantise(255));
  }
  return expected;
}

double tolerance(const Task& task, const Algorithm& algorithm, const Maps& expected) {
  if (is_exact(task)) return 0;
  // The errors of a sum's terms add up as a random walk.
  const Convolution* convolution = task.convolution();
  const std::size_t terms =
      convolution != nullptr ? convolution->weights->size() / convolution->outputs : 1;
  const double summing = rounding_error(Element::f32) * (32 + 4 * std::sqrt(terms));
  if (task.output.element == Element::u8) {
    const auto [least, most] = std::ranges::minmax(expected.values);
    return summing + 0.51 * task.output.quantisation.scale / std::max({-least, most, 1e-30});
  }
  const double weights = convolution != nullptr ? 3 * rounding_error(task.input().element) : 0;
  return algorithm.error_growth() * summing + weights + rounding_error(task.output.element);
}

Maps noise(const Tensor& tensor, int images, std::mt19937& generator) {
  const bool quantised = tensor.element == Element::u8;
  std::uniform_real_distribution<double> uniform(
      quantised ? tensor.quantisation.dequantise(0) : -1,
      quantised ? tensor.quantisation.dequantise(255) : 1);
  Maps maps{images, tensor.shape};
  for (double& value : maps.values) value = uniform(generator);
  return maps;
}

bool padding_is_finite(const Context& context, const cl::Buffer& buffer, Tensor tensor,
                       int images) {
  if (tensor.stored_channels() == tensor.shape.channels) return true;
  tensor.shape.channels = tensor.stored_channels();
  return std::ranges::all_of(download(context, buffer, tensor, images).values,
                             [](double value) { return std::isfinite(value); });
}

}  // namespace

StepCheck judge(const Step& step, std::span<const Maps> inputs, const Maps& output) {
  if (!step.task) return {step.name, step.algorithm_name(), relative_error(output, inputs[0]), 0};
  const Maps expected = expected_output(*step.task, inputs);
  return {step.name, step.algorithm_name(), relative_error(output, expected),
          tolerance(*step.task, *step.choice.algorithm, expected)};
}

Bindings private_bindings(const Context& context, const Plan& plan, const Step& step,
                          const Recipe& recipe, cl_uchar byte) {
  const auto filled = [&](std::size_t bytes) {
    cl::Buffer buffer = context.allocate(bytes);
    context.queue().enqueueFillBuffer(buffer, byte, 0, bytes);
    return buffer;
  };
  Bindings bindings{.output = filled(plan.tensors[step.output].bytes()),
                    .overflow_flag = filled(sizeof(cl_int))};
  for (const int input : step.inputs)
    bindings.inputs.push_back(filled(plan.tensors[input].bytes()));
  for (const std::size_t bytes : recipe.scratch_bytes) bindings.scratch.push_back(filled(bytes));
  return bindings;
}

StepCheck check_alone(Context& context, const Plan& plan, const Step& step, int images,
                      int repeats) {
  constexpr cl_uchar nan_in_every_float = 0xff;
  const Recipe recipe = plan.recipe_of(step);
  const Bindings bindings = private_bindings(context, plan, step, recipe, nan_in_every_float);
  // Oclgrind tracks what is initialised in a buffer only once the host has written all of it.
  for (const cl::Buffer& scratch : bindings.scratch) {
    context.map(scratch, scratch.getInfo<CL_MEM_SIZE>(), CL_MAP_WRITE, [](std::span<std::byte>) {});
  }
  LoadedStep loaded(context, recipe);
  loaded.bind(bindings);

  std::mt19937 generator;
  std::vector<Maps> inputs;
  for (std::size_t index = 0; index < step.inputs.size(); ++index) {
    const Tensor& tensor = plan.tensors[step.inputs[index]];
    upload(context, bindings.inputs[index], tensor, noise(tensor, images, generator));
    inputs.push_back(download(context, bindings.inputs[index], tensor, images));
  }

  const Tensor& tensor = plan.tensors[step.output];
  const auto run = [&] {
    loaded.enqueue(images);
    return download(context, bindings.output, tensor, images);
  };
  const Maps output = run();
  bool sound = padding_is_finite(context, bindings.output, tensor, images);
  for (int repeat = 0; repeat < repeats; ++repeat) sound &= run().values == output.values;

  StepCheck check = judge(step, inputs, output);
  if (!sound) check.error = std::numeric_limits<double>::quiet_NaN();
  return check;
}

}  // namespace cnn
