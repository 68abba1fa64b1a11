#include "engine/plan/repertoire.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "device/builders.hpp"
#include "engine/check/trial.hpp"

namespace cnn {
namespace {

/// Has the recipes share the `known` sources, and adds their others. Returns the steps that had
/// any.
std::vector<std::size_t> take_in(std::span<Recipe> recipes, std::set<ProgramText>& known) {
  std::set<ProgramText> unknown;
  std::vector<std::size_t> steps;
  for (std::size_t step = 0; step < recipes.size(); ++step) {
    bool has_new = false;
    for (Launch& launch : recipes[step].launches) {
      ProgramText& source = launch.source.empty() ? recipes[step].source : launch.source;
      const auto found = known.find(source);
      has_new |= found == known.end();
      source = found != known.end() ? *found : *unknown.insert(source).first;
    }
    if (has_new) steps.push_back(step);
  }
  known.merge(unknown);
  return steps;
}

}  // namespace

std::vector<Blueprint> Repertoire::settle(Context& context, const Planner& planner,
                                          Samples samples) {
  for (Referee referee;;) {
    Habits habits = habits_;
    std::vector<Blueprint> made(1);
    const auto plan_samples = [&] {
      for (const Planner& sample : samples.planners) {
        try {
          habits.learn(made.emplace_back(sample.largest_that_fits(habits)).plan);
        } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): nobody asked for that size.
        }
      }
    };
    if (samples.lead) plan_samples();
    made.front() = planner.largest_that_fits(habits);
    habits.learn(made.front().plan);
    if (!samples.lead) plan_samples();

    std::vector<Contest> undecided;
    for (Blueprint& each : made)
      std::ranges::move(std::exchange(each.undecided, {}), std::back_inserter(undecided));
    if (referee.hold(context, undecided) || !admit(context, made)) continue;
    habits_ = std::move(habits);
    made.front().failed_trials = context.failed_trials();
    return made;
  }
}

bool Repertoire::admit(Context& context, std::span<Blueprint> blueprints) {
  RoutineProgram routines = routines_;
  for (const Blueprint& blueprint : blueprints) routines.add(blueprint.recipes);
  std::set<ProgramText> sources = sources_;
  for (Blueprint& blueprint : blueprints) {
    routines.lend_to(context.capabilities(), blueprint.recipes);
    blueprint.new_steps = take_in(blueprint.recipes, sources);
  }
  if (sources.size() == sources_.size()) return true;

  std::set<std::string_view> to_build;
  for (const ProgramText& source : sources) {
    if (!sources_.contains(source)) to_build.insert(source.text());
  }
  build_ahead(context, to_build);
  // The reference is slow, so each program is tried at the least size that has it.
  std::vector<Blueprint*> smallest_first;
  for (Blueprint& blueprint : blueprints) smallest_first.push_back(&blueprint);
  std::ranges::sort(smallest_first, {},
                    [](const Blueprint* each) { return each->plan.tensors.front().size(); });
  std::set<ProgramText> tried = sources_;
  for (Blueprint* blueprint : smallest_first) {
    const std::vector<std::size_t> steps = take_in(blueprint->recipes, tried);
    if (!pass_trials(context, blueprint->plan, blueprint->recipes, steps)) return false;
  }
  routines_ = std::move(routines);
  sources_ = std::move(sources);
  return true;
}

}  // namespace cnn
