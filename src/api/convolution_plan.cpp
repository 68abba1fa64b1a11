#include "api/convolution_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "api/convolution_graph.hpp"
#include "core/fail.hpp"
#include "core/narrow_float.hpp"
#include "core/overloaded.hpp"
#include "engine/check/trial.hpp"
#include "engine/tune/tuner.hpp"
#include "ops/conv/fixed_point_convolution.hpp"
#include "ops/layout/reorder.hpp"
#include "ops/layout/unpack.hpp"

namespace cnn::conv {
namespace {

Precision precision_of(Type type) { return type == Type::fp16 ? Precision::fp16 : Precision::fp32; }

template <class Number>
std::vector<Number> checked_bias(Bias bias, std::size_t channels) {
  if (std::visit([](auto values) { return values.empty(); }, bias)) {
    return std::vector<Number>(channels);
  }
  const auto* values = std::get_if<std::span<const Number>>(&bias);
  if (values == nullptr) fail("the bias must be int32 for uint8, and otherwise float");
  if (values->size() != channels) fail("expected {} biases, found {}", channels, values->size());
  if (!std::ranges::all_of(*values, [](Number value) { return std::isfinite(value); })) {
    fail("a bias is not finite");
  }
  return {values->begin(), values->end()};
}

bool lie_alike(const Tensor& own, const Tensor& callers) {
  const bool plain =
      own.layout.order == Layout::Order::channels_last && own.size() == callers.size();
  return own == callers ||
         (plain && (callers.layout.order == own.layout.order || own.shape.pixels() == 1));
}

void check_fit(const Capabilities& device, const std::vector<Link>& chain) {
  for (const Link& link : chain) {
    std::size_t bytes = std::max(link.input.bytes(), link.output.bytes());
    for (const std::size_t scratch : link.recipe.scratch_bytes) bytes = std::max(bytes, scratch);
    if (bytes <= device.largest_buffer) continue;
    fail("the convolution needs a buffer of {} bytes, and {} allows {}. Split the batch", bytes,
         device.info.name, device.largest_buffer);
  }
}

}  // namespace

Tensor in_order(const Tensor& tensor, Order order) {
  if (order == Order::any) return tensor;
  return tensor.laid_out(order == Order::nchw ? planar : Layout{Layout::Order::channels_last, 1});
}

Link copy_between(const Capabilities& device, const Tensor& from, const Tensor& to) {
  const bool padded = to.layout.channel_multiple > 1;
  return {padded ? reorder(device, from, to) : unpack(device, from, to), from, to};
}

Workspace::Workspace(const std::vector<Link>& chain) {
  for (const Link& link : chain) {
    between.push_back(link.output.bytes());
    const std::vector<std::size_t>& wanted = link.recipe.scratch_bytes;
    scratch.resize(std::max(scratch.size(), wanted.size()));
    std::ranges::transform(wanted, scratch, scratch.begin(), std::ranges::max);
  }
  between.pop_back();
}

std::size_t Workspace::bytes() const {
  return std::reduce(between.begin(), between.end()) + std::reduce(scratch.begin(), scratch.end());
}

Planning::Planning(Context& context, const Problem& problem, Values filter, Bias bias)
    : context_(&context), problem_(problem) {
  const std::size_t found = std::visit([](auto values) { return values.size(); }, filter);
  if (filter.index() != static_cast<std::size_t>(problem.type)) {
    fail("the filter's values are not of the problem's type");
  }
  if (found != filter_size(problem)) {
    fail("expected {} filter values, found {}", filter_size(problem), found);
  }
  const Overloaded real{
      [](float value) { return value; }, [](std::uint16_t bits) { return from_fp16(bits); },
      [&](std::uint8_t stored) -> float { return stored - problem.fixed_point.filter_zero; }};
  std::visit([&](auto values) { start([&](std::size_t at) { return real(values[at]); }, bias); },
             filter);
}

Planning::Planning(Context& context, const Problem& problem)
    : context_(&context), problem_(problem) {
  start([](std::size_t) { return 1.F; }, {});
}

void Planning::start(const std::function<float(std::size_t)>& weight_at, Bias bias) {
  const int channels = result_shape(problem_).channels;
  if (problem_.type == Type::uint8) {
    fixed_point_ = std::make_unique<FixedPointConvolution>(
        problem_.fixed_point, checked_bias<std::int32_t>(std::exchange(bias, {}), channels));
  }
  graph_ = graph_of(problem_, weight_at, checked_bias<float>(bias, channels));
}

std::vector<Task> Planning::tasks() const {
  std::vector<Task> tasks =
      tasks_of(graph_, context_->capabilities(), precision_of(problem_.type), problem_.batch);
  Tensor& source = tasks.front().inputs.front();
  if (fixed_point_) {
    source.element = Element::u8;
    source.quantisation.zero_point = problem_.fixed_point.input_zero;
  }
  tasks.back().output.element = source.element;
  return tasks;
}

std::vector<std::string> Planning::algorithms() const {
  const Task task = tasks().front();
  std::vector names{std::string(usual_algorithm(task).name())};
  for (const Algorithm* algorithm : all_algorithms()) {
    if (fixed_point_ || algorithm->name() == names.front()) continue;
    if (algorithm->objection(task).empty()) names.emplace_back(algorithm->name());
  }
  return names;
}

const Algorithm& Planning::usual_algorithm(const Task& task) const {
  return fixed_point_ ? *fixed_point_ : *rule_of_thumb(task).algorithm;
}

std::vector<Choice> Planning::choose(const std::vector<Task>& layers, const Method& method) const {
  const Task& task = layers.front();
  const Algorithm* algorithm = &usual_algorithm(task);
  if (!method.algorithm.empty() && method.algorithm != algorithm->name()) {
    if (std::ranges::count(algorithms(), method.algorithm) == 0) {
      fail("the algorithm '{}' cannot run this convolution. These can: {}", method.algorithm,
           fmt::join(algorithms(), ", "));
    }
    algorithm = find_algorithm(method.algorithm);
  }
  if (!method.settings.empty() && !algorithm->accepts(task, method.settings)) {
    fail("{} cannot run this convolution with {}", algorithm->name(), to_string(method.settings));
  }
  std::vector<Choice> choices{
      {algorithm, method.settings.empty() ? algorithm->guess(task) : method.settings}};
  for (const Task& mover : std::span(layers).subspan(1)) choices.push_back(rule_of_thumb(mover));
  return choices;
}

Method Planning::tuned(const std::string& algorithm, double seconds) const {
  // The tuner knows only the listed algorithms.
  if (seconds <= 0 || fixed_point_) return {algorithm};
  const std::vector<Task> layers = tasks();
  const std::vector<Choice> choices = choose(layers, {algorithm});
  const SearchLimits limits{seconds, context_->capabilities().largest_buffer,
                            choices.front().algorithm};
  return {algorithm,
          rank_choices(*context_, layers, choices, 0, limits).choices.front().choice.settings};
}

std::vector<Link> Planning::chain(const Method& method) const {
  const std::vector<Task> layers = tasks();
  const Plan plan = lay_out(layers, choose(layers, method));

  std::vector<Link> links;
  const Tensor& first = plan.tensors.front();
  if (const Tensor source = in_order(first, problem_.source_order); !lie_alike(first, source)) {
    links.push_back(copy_between(plan.device, source, first));
  }
  for (const Step& step : plan.steps) {
    links.push_back(
        {plan.recipe_of(step), plan.tensors[step.inputs.front()], plan.tensors[step.output]});
    const Instructions instructions = links.back().recipe.instructions;
    if (instructions != Instructions::portable &&
        !try_instructions(*context_, instructions, precision_of(problem_.type)).empty()) {
      context_->withdraw(instructions);
      return chain(method);
    }
  }
  const Tensor last = links.back().output;
  if (const Tensor result = in_order(last, problem_.result_order); !lie_alike(last, result)) {
    links.push_back(copy_between(plan.device, last, result));
  }
  check_fit(plan.device, links);
  return links;
}

}  // namespace cnn::conv
