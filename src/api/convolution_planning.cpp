#include "api/convolution_planning.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "api/convolution_graph.hpp"
#include "core/fail.hpp"
#include "core/narrow_float.hpp"
#include "core/overloaded.hpp"
#include "ops/base/algorithms.hpp"

namespace cnn::conv {
namespace {

PlanOptions plan_options_of(const Problem& problem, const Options& options) {
  constexpr std::array precisions{Precision::fp32, Precision::fp16, Precision::int8};
  return {.precision = precisions.at(static_cast<std::size_t>(problem.type)),
          .batch = problem.batch,
          .tuning_file = options.tuning_file,
          .input_layouts = {layout_of(problem.source_order)},
          .output_layouts = {layout_of(problem.result_order)},
          .fp32_outputs = false,
          .callers_ports = true};
}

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

}  // namespace

std::optional<Layout> layout_of(Order order) {
  if (order == Order::any) return {};
  return order == Order::nchw ? planar : interleaved;
}

Planning::Planning(Context& context, const Problem& problem, const Options& options, Values filter,
                   Bias bias)
    : context_(&context), problem_(problem), options_(plan_options_of(problem, options)) {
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

Planning::Planning(Context& context, const Problem& problem, const Options& options)
    : context_(&context), problem_(problem), options_(plan_options_of(problem, options)) {
  start([](std::size_t) { return 1.F; }, {});
}

void Planning::start(const std::function<float(std::size_t)>& weight_at, Bias bias) {
  const int channels = result_shape(problem_).channels;
  if (problem_.type == Type::uint8) {
    const FixedPoint& own = problem_.fixed_point;
    const ExactScaling scaling{
        .bias = checked_bias<std::int32_t>(std::exchange(bias, {}), channels),
        .multiplier = own.multiplier,
        .shift = own.shift,
        .output_zero = own.output_zero};
    // The wide products have the general algorithm's tiles, and need no sums of windows.
    for (const Algorithm* algorithm : all_algorithms()) {
      const bool general = algorithm == &general_convolution();
      fixed_point_.emplace_back(general ? FixedPointConvolution::wide_products() : *algorithm,
                                own.filter_zero, scaling);
    }
  }
  graph_ = graph_of(problem_, weight_at, checked_bias<float>(bias, channels));
}

const Algorithm* Planning::fixed_point_named(std::string_view name) const {
  const auto found = std::ranges::find(fixed_point_, name, &Algorithm::name);
  return found == fixed_point_.end() ? nullptr : &*found;
}

const Algorithm* Planning::wide_products() const {
  return fixed_point_named(FixedPointConvolution::wide_products().name());
}

std::vector<std::string> Planning::algorithms() const {
  const Task task =
      tasks_of(graph_, context_->capabilities(), options_.precision, problem_.batch, false).front();
  std::vector<std::string> names;
  const auto consider = [&](const Algorithm& algorithm) {
    if (algorithm.obstacle(task).empty()) names.emplace_back(algorithm.name());
  };
  std::ranges::for_each(fixed_point_, consider);
  if (!fixed_point_.empty()) return names;
  for (const Algorithm* algorithm : all_algorithms()) consider(*algorithm);
  return names;
}

PlanOptions Planning::product_options_for(const Method& method) const {
  if (!method.algorithm.empty() && std::ranges::count(algorithms(), method.algorithm) == 0) {
    fail("the algorithm '{}' cannot run this convolution. These can: {}", method.algorithm,
         fmt::join(algorithms(), ", "));
  }
  const Algorithm* algorithm = find_algorithm(method.algorithm);
  if (algorithm == nullptr && (!method.algorithm.empty() || !method.settings.empty())) {
    algorithm =
        fixed_point_.empty()
            ? Planner(*context_, graph_, options_).layers(problem_.batch).front().choice.algorithm
            : wide_products();
  }
  PlanOptions chosen = options_;
  chosen.forced = {algorithm, method.settings};
  return chosen;
}

PlanOptions Planning::options_for(const Method& method) const {
  PlanOptions chosen = product_options_for(method);
  if (fixed_point_.empty()) return chosen;
  // Settling first withdraws what fails its trial.
  const Planner planner(*context_, graph_, chosen);
  const auto [task, choice, sources] = planner.layers(planner.settle().plan.batch()).front();
  chosen.forced = {fixed_point_named(choice.algorithm->name()), choice.settings};
  if (chosen.forced.algorithm == nullptr || !chosen.forced.algorithm->takes(task))
    chosen.forced = {wide_products()};
  return chosen;
}

}  // namespace cnn::conv
