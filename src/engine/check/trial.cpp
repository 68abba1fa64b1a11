#include "engine/check/trial.hpp"

#include <fmt/ranges.h>

#include <bit>
#include <map>
#include <optional>
#include <set>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "device/vendors.hpp"
#include "engine/check/check.hpp"
#include "engine/check/own_data.hpp"

namespace cnn {
namespace {

/// Some faults show only in long loops, such as llvmpipe's after 65,535 turns. So a trial takes the
/// largest step up to this many products, which the reference does in some 20 ms.
constexpr std::size_t ample_work = 1 << 25;

/// A trial is to catch a faulty driver. `verify` holds a step to its tolerance itself.
constexpr double leeway = 8;

/// A layer may lose a stray value to cancellation, and a copy may not.
double most_wrong_share(const Step& step) { return step.task ? 1.0 / 256 : 0; }

std::size_t work_of(const Plan& plan, const Step& step) {
  return std::max(static_cast<std::size_t>(step.flops_per_image() / 2),
                  plan.tensors[step.inputs.front()].shape.size());
}

std::string kind_of(const Plan& plan, const Step& step, const Recipe& recipe) {
  std::set<std::string_view> members;
  for (const Member& member : step.task ? std::span(step.task->members) : std::span<const Member>())
    members.insert(member.choice.algorithm->name());
  if (step.task && step.choice.algorithm->exact_scaling() != nullptr) members.insert("exact");
  if (step.task && step.task->operation<MatrixProduct>() != nullptr) members.insert("product");
  const Tensor& input = plan.tensors[step.inputs.front()];
  const Tensor& output = plan.tensors[step.output];
  if (!step.task) {
    return fmt::format("{} of {} in order {} to {} in order {}, rule {}{}", step.name(),
                       to_string(input.element), static_cast<int>(input.layout.order),
                       to_string(output.element), static_cast<int>(output.layout.order),
                       step.rule.pixels ? 1 + step.rule.pixels->reversed : 0,
                       step.rule.head == Head::sigmoid ? ", sigmoid" : "");
  }
  return fmt::format("{} ({}) on {} with {}", step.algorithm_name(), fmt::join(members, ", "),
                     to_string(input.element), to_string(recipe.instructions));
}

bool won_its_place(const Step& step) {
  return step.task && step.choice.algorithm->must_win(*step.task);
}

struct Trial {
  const Step* step;
  const Recipe* recipe;
  std::size_t work;
  std::string key;
  std::optional<std::string> failure;  ///< Once it is known. Empty for a pass.
};

std::vector<Trial> trials_of(const Plan& plan, std::span<const Recipe> recipes,
                             std::span<const std::size_t> steps) {
  std::map<std::string, Trial> by_kind;
  for (const std::size_t index : steps) {
    if (!recipes[index].users_file.empty()) continue;  // Its faults are not the driver's.
    const Step& step = plan.steps[index];
    const Trial trial{&step, &recipes[index], work_of(plan, step)};
    Trial& best = by_kind.try_emplace(kind_of(plan, step, recipes[index]), trial).first->second;
    const bool is_better = best.work > ample_work
                               ? trial.work < best.work
                               : trial.work > best.work && trial.work <= ample_work;
    if (is_better) best = trial;
  }
  std::vector<Trial> trials;
  for (auto& [kind, trial] : by_kind) {
    // A pass on a small model does not vouch for a large one.
    trial.key =
        fmt::format("{}, size {}", kind, std::bit_width(std::min(trial.work, ample_work)) / 4);
    trials.push_back(std::move(trial));
  }
  return trials;
}

/// Nothing, if noise takes the step's values where they cannot be compared.
std::optional<std::string> failure_of(Context& context, const Plan& plan, const Trial& trial) {
  const int images = trial.work > ample_work ? 1 : std::min(plan.batch(), 2);
  const Step step = with_own_data(*trial.step);
  const Recipe recipe = plan.recipe_of(step, *trial.recipe);
  const std::optional<double> wrong =
      wrong_share(plan, step, run_alone(context, plan, step, recipe, images), leeway);
  if (!wrong) return std::nullopt;
  return *wrong <= most_wrong_share(*trial.step)
             ? ""
             : fmt::format("{:.1f}% of its results were wrong", 100 * *wrong);
}

void withdraw(Context& context, const Trial& trial, std::string_view failure) {
  const std::string algorithm = trial.step->edge == Step::Edge::none
                                    ? trial.step->algorithm_name()
                                    : "the step '" + trial.step->name() + "'";
  // A contest's winner may share its instructions with proven algorithms, which keep them.
  const Instructions instructions =
      won_its_place(*trial.step) ? Instructions::portable : trial.recipe->instructions;
  const bool portable = instructions == Instructions::portable;
  const std::string reason = fmt::format("{} failed its trial: {}",
                                         portable ? algorithm : to_string(instructions), failure);
  const bool has_successor = trial.step->task && context.capabilities().has(instructions) &&
                             !context.capabilities().withdrawn.contains(algorithm);
  if (!has_successor) fail<DeviceError>("on {}, {}", context.capabilities().info.name, reason);
  context.withdraw(algorithm, instructions, reason);
}

}  // namespace

bool pass_trials(Context& context, const Plan& plan, std::span<const Recipe> recipes,
                 std::span<const std::size_t> steps) {
  const DiskCache verdicts = DiskCache::named("trials");
  std::vector<Trial> trials = trials_of(plan, recipes, steps);
  for (Trial& trial : trials) trial.failure = verdicts.find(context.identity() + trial.key);

  // A driver may build one layer's kernel and not the next one's.
  for (const std::size_t index : steps) {
    if (won_its_place(plan.steps[index]))
      trials.push_back({.step = &plan.steps[index], .recipe = &recipes[index], .failure = ""});
  }

  // Vendors do not promise inline assembly, so it is built even where it has passed before.
  parallel_for(trials.size(), [&](std::size_t index) {
    Trial& trial = trials[index];
    const Instructions instructions = trial.recipe->instructions;
    const bool must_build = instructions == Instructions::portable && !won_its_place(*trial.step);
    if (trial.failure && (!trial.failure->empty() || must_build)) return;
    try {
      for (const Launch& launch : trial.recipe->launches)
        context.program(trial.recipe->source_of(launch));
    } catch (const BuildError&) {
      if (must_build) throw;
      trial.failure =
          fmt::format("the driver could not build it{}", driver_needed_for(instructions));
    }
  });

  for (Trial& trial : trials) {
    if (!trial.failure) {
      trial.failure = failure_of(context, plan, trial);
      if (trial.failure) verdicts.store(context.identity() + trial.key, *trial.failure);
    }
    if (!trial.failure || trial.failure->empty()) continue;
    withdraw(context, trial, *trial.failure);
    return false;
  }
  return true;
}

}  // namespace cnn
