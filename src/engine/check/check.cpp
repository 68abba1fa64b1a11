#include "engine/check/check.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "core/narrow_float.hpp"
#include "engine/check/edge_oracle.hpp"
#include "engine/check/noise.hpp"
#include "engine/check/transfer.hpp"
#include "graph/elementwise.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/convolution.hpp"
#include "reference/reference.hpp"

namespace cnn {
namespace {

bool is_exact(const Task& task) {
  return task.is_integer() && task.convolution() != nullptr &&
         only_adds(task.convolution()->epilogue);
}

Maps expected_output(const Task& task, std::span<const Maps> inputs) {
  const Quantisation& own = task.output.quantisation;
  const bool quantised = task.output.element == Element::u8;
  std::vector<Quantisation> quantisations;
  quantisations.reserve(task.inputs.size());
  for (const Tensor& input : task.inputs) quantisations.push_back(input.quantisation);
  Maps expected = task.is_integer() && task.convolution() != nullptr
                      ? reference::run_integer(task.layer, inputs, quantisations,
                                               quantised ? std::optional(own) : std::nullopt)
                      : reference::run(task.layer, inputs);
  if (!quantised) return expected;
  for (double& value : expected.values)
    value = std::clamp<double>(value, own.dequantise(0), own.dequantise(255));
  return expected;
}

Maps exactly_scaled_output(const Task& task, std::span<const Maps> inputs,
                           const ExactScaling& scaling) {
  Layer unclamped = task.layer;
  unclamped.clamp = {};
  const Maps sums = reference::run(unclamped, inputs);
  const double low = std::max(task.layer.clamp.low, 0.F);
  const double high = std::min(task.layer.clamp.high, 255.F);
  return generate(sums.images, sums.shape, [&](int image, int channel, int y, int x) {
    const long double total = sums.at(image, channel, y, x) + scaling.bias[channel];
    const long double level =
        std::floor(std::ldexp(total * scaling.multiplier, -scaling.shift) + 0.5L);
    return std::rint(std::clamp(static_cast<double>(level) + scaling.output_zero, low, high));
  });
}

/// One step of a quantised output, over the largest expected value.
double relative_step(const Task& task, const Maps& expected) {
  if (task.output.element != Element::u8) return 0;
  const auto [least, most] = std::ranges::minmax(expected.values);
  return task.output.quantisation.scale / std::max({-least, most, 1e-30});
}

/// How many products go into one result.
std::size_t terms_of(const Task& task) {
  if (const Convolution* convolution = task.convolution())
    return convolution->weights->size() / convolution->outputs;
  // An error in a score is multiplied by the score's size on its way through the exponential.
  if (const auto* attention = task.operation<Attention>())
    return std::size_t{64} * (attention->depth + attention->keys);
  // A point's rounding error is in pixels, and grows with the map.
  if (task.operation<Sampling>() != nullptr || task.operation<RegionPooling>() != nullptr) {
    const std::size_t side = std::max(task.input().shape.height, task.input().shape.width);
    return 4 * side * side;
  }
  if (const auto* scatter = task.operation<Scatter>()) return scatter->count;
  const bool along_channels = task.operation<Scan>() != nullptr ||
                              task.operation<MatrixProduct>() != nullptr ||
                              task.operation<Reduction>() != nullptr;
  return along_channels ? task.input().shape.channels : 1;
}

double tolerance(const Task& task, const Algorithm& algorithm, const Maps& expected) {
  if (is_exact(task) || task.output.element == Element::i32) return 0;
  // The errors of a sum's terms add up as a random walk.
  const Convolution* convolution = task.convolution();
  const std::size_t terms = terms_of(task);
  const double summing = rounding_error(Element::f32) * (32 + 4 * std::sqrt(terms));
  double operands = 0;
  if (convolution != nullptr && !task.is_integer()) {
    operands = (convolution->prologue.empty() ? 3 : 4) * rounding_error(task.input().element);
  }
  // Tensor cores take attention's weights rounded as its values are.
  if (task.operation<Attention>() != nullptr && !task.is_integer())
    operands = 2 * rounding_error(task.input().element);
  // A run of halves is rounded at each of its terms.
  if ((&algorithm == &gpu_packed() || &algorithm == &packed_attention()) && !task.is_integer())
    operands += 3 * rounding_error(Element::f16);
  if (task.output.element == Element::u8) {
    return (task.is_integer() ? 1 : algorithm.error_growth()) * summing + operands +
           0.51 * relative_step(task, expected);
  }
  return algorithm.error_growth() * summing + operands + rounding_error(task.output.element);
}

struct Expectation {
  Maps output;
  double tolerance = 0;
};

/// The tensors inside a group are not there to be read, so its members' tolerances add up.
Expectation expect_of_group(const Task& group, const Algorithm& algorithm,
                            std::span<const Maps> inputs) {
  std::vector<Maps> values(inputs.begin(), inputs.end());
  double allowed = 0;
  for (const auto& [task, choice, sources] : group.members) {
    std::vector<Maps> own;
    own.reserve(sources.size());
    for (const int source : sources) own.push_back(values[source]);
    Maps& output = values.emplace_back(expected_output(task, own));
    // After an inexact member, any value may be rounded the other way.
    if (allowed > 0 || !is_exact(task)) allowed += relative_step(task, output);
    allowed += tolerance(task, algorithm, output);
    if (task.output.element != Element::u8) continue;
    const Quantisation& rounding = task.output.quantisation;
    for (double& value : output.values)
      value = rounding.dequantise(std::rint(rounding.quantise(static_cast<float>(value))));
  }
  return {std::move(values.back()), allowed};
}

Expectation expect_of_move(const Step& step, const Tensor& from, const Tensor& to,
                           const Maps& input) {
  Maps expected = expected_of_edge(step.rule, input);
  if (step.rule == EdgeRule{} && from.element == to.element && from.quantisation == to.quantisation)
    return {std::move(expected)};
  const double arithmetic = (step.rule.head ? 256 : 4) * rounding_error(Element::f32);
  if (to.element == Element::i32) return {std::move(expected)};
  if (to.element != Element::u8)
    return {std::move(expected), arithmetic + rounding_error(to.element)};
  double largest = 1e-30;
  for (double& value : expected.values) {
    value =
        std::clamp<double>(value, to.quantisation.dequantise(0), to.quantisation.dequantise(255));
    largest = std::max(largest, std::abs(value));
  }
  return {std::move(expected), arithmetic + 0.51 * to.quantisation.scale / largest};
}

Expectation expect_of(const Plan& plan, const Step& step, std::span<const Maps> inputs) {
  if (!step.task) {
    return expect_of_move(step, plan.tensors[step.inputs.front()], plan.tensors[step.output],
                          inputs[0]);
  }
  const Algorithm& algorithm = *step.choice.algorithm;
  if (!step.task->members.empty()) return expect_of_group(*step.task, algorithm, inputs);
  if (const ExactScaling* scaling = algorithm.exact_scaling())
    return {exactly_scaled_output(*step.task, inputs, *scaling)};
  Maps expected = expected_output(*step.task, inputs);
  const double allowed = tolerance(*step.task, algorithm, expected);
  return {std::move(expected), allowed};
}

bool padding_is_finite(const Context& context, const cl::Buffer& buffer, Tensor tensor,
                       int images) {
  if (tensor.stored_channels() == tensor.shape.channels) return true;
  tensor.shape.channels = tensor.stored_channels();
  return std::ranges::all_of(download(context, buffer, tensor, images).values,
                             [](double value) { return std::isfinite(value); });
}

/// Whether further runs leave the same bytes. They queue up, since each wait for a GPU is slow.
bool repeats_itself(const Context& context, LoadedStep& step, const cl::Buffer& output, int images,
                    int repeats) {
  if (repeats == 0) return true;
  const std::size_t bytes = output.getInfo<CL_MEM_SIZE>();
  const std::size_t all_bytes = (1 + repeats) * bytes;
  const cl::Buffer results = context.allocate(all_bytes);
  for (std::size_t place = 0; place < all_bytes; place += bytes) {
    if (place > 0) step.enqueue(images);
    context.queue().enqueueCopyBuffer(output, results, 0, place, bytes);
  }
  bool are_alike = false;
  context.map(results, all_bytes, CL_MAP_READ, [&](std::span<std::byte> all) {
    are_alike = std::memcmp(all.data(), all.data() + bytes, all_bytes - bytes) == 0;
  });
  return are_alike;
}

}  // namespace

Verdict judge(const Plan& plan, const Step& step, std::span<const Maps> inputs,
              const Maps& output) {
  const auto [expected, allowed] = expect_of(plan, step, inputs);
  return {relative_error(output, expected), allowed};
}

std::optional<double> wrong_share(const Plan& plan, const Step& step, const Sample& sample,
                                  double leeway) {
  const auto [expected, allowed] = expect_of(plan, step, sample.inputs);
  const Element element = plan.tensors[step.output].element;
  double largest = 0;
  for (const double value : expected.values) {
    if (std::isnan(value)) return std::nullopt;
    largest = std::max(largest, std::abs(value));
  }
  constexpr double least_normal_fp16 = 0x1p-14;
  if (largest == 0 ||
      (element == Element::f16 && (largest > largest_fp16 || largest < least_normal_fp16)))
    return std::nullopt;
  const double share = leeway * std::max(allowed, rounding_error(element));
  double wrong = 0;
  for (std::size_t index = 0; index < expected.values.size(); ++index) {
    const double wanted = expected.values[index];
    // Beside the number of a class, any confidence would pass.
    const double bound = share * (step.rule.head ? std::max(std::abs(wanted), 0x1p-20) : largest);
    wrong += std::abs(sample.output.values[index] - wanted) <= bound ? 0 : 1;
  }
  return wrong / static_cast<double>(expected.values.size());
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

Sample run_alone(Context& context, const Plan& plan, const Step& step, const Recipe& recipe,
                 int images, int repeats) {
  constexpr cl_uchar nan_in_every_float = 0xff;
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
    // A block may read a tensor once for all its members.
    const auto first = static_cast<std::size_t>(std::ranges::find(step.inputs, step.inputs[index]) -
                                                step.inputs.begin());
    const bool repeats_input = first < index && step.task && !step.task->members.empty();
    upload(context, bindings.inputs[index], tensor,
           repeats_input ? inputs[first] : noise_for(plan, step, index, images, generator));
    inputs.push_back(download(context, bindings.inputs[index], tensor, images));
  }

  const Tensor& tensor = plan.tensors[step.output];
  loaded.enqueue(images);
  Sample sample{std::move(inputs), download(context, bindings.output, tensor, images)};
  sample.sound = padding_is_finite(context, bindings.output, tensor, images) &&
                 repeats_itself(context, loaded, bindings.output, images, repeats);
  return sample;
}

Verdict check_alone(Context& context, const Plan& plan, const Step& step, int images, int repeats) {
  const Sample sample = run_alone(context, plan, step, plan.recipe_of(step), images, repeats);
  Verdict check = judge(plan, step, sample.inputs, sample.output);
  if (!sample.sound) check.error = std::numeric_limits<double>::quiet_NaN();
  return check;
}

}  // namespace cnn
