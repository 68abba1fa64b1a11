#include "engine/plan/repertoire.hpp"

#include "device/builders.hpp"
#include "engine/check/trial.hpp"

namespace cnn {
namespace {

/// Has the recipe share those of its sources that are in the set, and adds any others to `unknown`.
bool has_new_source(Recipe& recipe, const std::set<ProgramText>& known,
                    std::set<ProgramText>& unknown) {
  bool has_new = false;
  for (Launch& launch : recipe.launches) {
    ProgramText& source = launch.source.empty() ? recipe.source : launch.source;
    const auto found = known.find(source);
    has_new |= found == known.end();
    source = found != known.end() ? *found : *unknown.insert(source).first;
  }
  return has_new;
}

}  // namespace

std::vector<Blueprint> Repertoire::settle(Context& context, const Planner& planner,
                                          Samples samples) {
  for (;;) {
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

    if (!admit(context, made)) continue;
    habits_ = std::move(habits);
    made.front().failed_trials = context.failed_trials();
    return made;
  }
}

bool Repertoire::admit(Context& context, std::span<Blueprint> blueprints) {
  RoutineProgram routines = routines_;
  for (const Blueprint& blueprint : blueprints) routines.add(blueprint.recipes);
  std::set<ProgramText> sources = sources_;
  std::set<std::string_view> to_build;
  for (Blueprint& blueprint : blueprints) {
    routines.lend_to(context.capabilities(), blueprint.recipes);
    std::set<ProgramText> unknown;
    for (std::size_t step = 0; step < blueprint.recipes.size(); ++step) {
      if (has_new_source(blueprint.recipes[step], sources, unknown))
        blueprint.new_steps.push_back(step);
    }
    for (const ProgramText& source : unknown) to_build.insert(source.text());
    sources.merge(unknown);
  }
  if (to_build.empty()) return true;

  build_ahead(context, to_build);
  for (const Blueprint& blueprint : blueprints) {
    if (!pass_trials(context, blueprint.plan, blueprint.recipes, blueprint.new_steps)) return false;
  }
  routines_ = std::move(routines);
  sources_ = std::move(sources);
  return true;
}

}  // namespace cnn
