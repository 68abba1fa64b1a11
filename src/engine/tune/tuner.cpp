#include "engine/tune/tuner.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <thread>
#include <utility>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/stopwatch.hpp"
#include "engine/check/check.hpp"
#include "engine/tune/timer.hpp"

namespace cnn {
namespace {

/// No change of settings is expected to make up for more than this.
constexpr double hopeless_ratio = 2.5;

/// The settings that lie one place away in one of the space's lists.
std::vector<Settings> neighbours(const SearchSpace& space, const Settings& centre) {
  std::vector<Settings> found;
  for (const auto& [name, values] : space) {
    const auto place = std::ranges::find(values, centre.at(name)) - values.begin();
    for (const auto other : {place - 1, place + 1}) {
      if (other >= 0 && other < std::ssize(values))
        found.emplace_back(centre)[name] = values[other];
    }
  }
  return found;
}

/// Climbs from each algorithm's guess: one setting at a time while that helps, then two.
class Search {
 public:
  Search(Context& context, const std::vector<Task>& tasks, std::vector<Choice> choices,
         std::size_t layer, const SearchLimits& limits)
      : context_(context),
        tasks_(tasks),
        choices_(std::move(choices)),
        layer_(layer),
        limits_(limits),
        timer_(context) {}

  Ranking run() {
    const std::vector<const Algorithm*> algorithms = contestants();
    if (std::ranges::count(algorithms, choices_[layer_].algorithm) > 0) try_all({choices_[layer_]});
    std::vector<Choice> guesses;
    guesses.reserve(algorithms.size());
    for (const Algorithm* algorithm : algorithms)
      guesses.push_back({algorithm, algorithm->guess(task())});
    try_all(guesses);

    for (const int reach : {1, 2}) {
      for (bool improved = true; improved && has_time();) {
        improved = false;
        for (const Algorithm* algorithm : algorithms) improved |= climb(*algorithm, reach);
      }
    }
    keep_incumbent_unless_beaten();
    drop_wrong_winners();
    return ranking_;
  }

 private:
  struct Entrant {
    Choice choice;
    Plan plan;
    Recipe recipe;
    std::optional<LoadedStep> loaded;
  };

  [[nodiscard]] const Task& task() const { return tasks_[layer_]; }
  [[nodiscard]] bool has_time() const {
    return stopwatch_.seconds() < limits_.seconds || ranking_.choices.empty();
  }
  [[nodiscard]] double best_seconds() const {
    return ranking_.choices.empty() ? std::numeric_limits<double>::infinity()
                                    : ranking_.choices.front().seconds;
  }

  [[nodiscard]] std::vector<const Algorithm*> contestants() const {
    const auto can_run = [&](const Algorithm* algorithm) {
      return algorithm->objection(task()).empty();
    };
    if (limits_.algorithm != nullptr && can_run(limits_.algorithm)) return {limits_.algorithm};
    std::vector<const Algorithm*> able;
    std::ranges::copy_if(all_algorithms(), std::back_inserter(able), can_run);
    return able;
  }

  [[nodiscard]] Plan plan_with(const Choice& choice) const {
    std::vector<Choice> choices = choices_;
    choices[layer_] = choice;
    return lay_out(tasks_, choices);
  }

  [[nodiscard]] const Step& own_step(const Plan& plan) const {
    return *std::ranges::find(plan.steps, layer_ + 1, &Step::value);
  }

  /// Tries the settings within `reach` of an algorithm's best. Returns whether one beat it.
  bool climb(const Algorithm& algorithm, int reach) {
    const auto leader = [&] {
      return std::ranges::find(ranking_.choices, &algorithm,
                               [](const TimedChoice& timed) { return timed.choice.algorithm; });
    };
    if (leader() == ranking_.choices.end()) return false;
    const TimedChoice before = *leader();
    if (before.seconds > best_seconds() * (reach == 1 ? hopeless_ratio : 1.2)) return false;

    const SearchSpace space = algorithm.search_space(task());
    std::vector<Choice> nearby;
    for (const Settings& near : neighbours(space, before.choice.settings)) {
      for (const Settings& settings : reach == 1 ? std::vector{near} : neighbours(space, near)) {
        if (algorithm.allows(task(), settings)) nearby.push_back({&algorithm, settings});
      }
    }
    try_all(nearby);
    return leader()->seconds < before.seconds;
  }

  /// Builds as many at once as there are cores, then times them in turn.
  void try_all(const std::vector<Choice>& choices) {
    std::vector<Entrant> heat;
    for (const Choice& choice : choices) {
      if (!has_time() || std::ranges::count(tried_, choice) > 0) continue;
      tried_.push_back(choice);
      Plan plan = plan_with(choice);
      Recipe recipe = plan.recipe_of(own_step(plan));
      if (fits(recipe)) heat.push_back({choice, std::move(plan), std::move(recipe)});
      if (heat.size() >= std::thread::hardware_concurrency()) race(std::exchange(heat, {}));
    }
    race(std::move(heat));
  }

  static std::size_t workspace_of(const Recipe& recipe) {
    return std::reduce(recipe.scratch_bytes.begin(), recipe.scratch_bytes.end());
  }

  [[nodiscard]] bool fits(const Recipe& recipe) const {
    const std::size_t largest = task().device.largest_buffer;
    return workspace_of(recipe) <= limits_.workspace_bytes &&
           std::ranges::all_of(recipe.scratch_bytes, [&](auto bytes) { return bytes <= largest; });
  }

  void race(std::vector<Entrant> heat) {
    parallel_for(heat.size(), [&](std::size_t index) {
      Entrant& entrant = heat[index];
      try {
        entrant.loaded.emplace(context_, entrant.recipe);
      } catch (const WorkGroupError&) {
        // Guesses must fit, or their algorithms would be out of the race for good.
        if (entrant.choice.settings == entrant.choice.algorithm->guess(task())) throw;
      } catch (const BuildError&) {
        entrant.loaded.reset();
      }
    });
    for (Entrant& entrant : heat) {
      if (!entrant.loaded) {
        warn(entrant.choice, "did not build");
        continue;
      }
      const double seconds =
          time(entrant.plan, own_step(entrant.plan), entrant.recipe, *entrant.loaded) +
          time_reorders(entrant.plan);
      ranking_.choices.push_back({entrant.choice, seconds, workspace_of(entrant.recipe)});
      std::ranges::stable_sort(ranking_.choices, {}, &TimedChoice::seconds);
    }
  }

  double time(const Plan& plan, const Step& step, const Recipe& recipe, LoadedStep& loaded) {
    constexpr cl_uchar small_in_every_float = 0x2c;
    loaded.bind(private_bindings(context_, plan, step, recipe, small_in_every_float));
    return timer_.time(loaded, plan.batch(), hopeless_ratio * best_seconds());
  }

  double time_reorders(const Plan& plan) {
    const Step& own = own_step(plan);
    double total = 0;
    for (const Step& step : plan.steps) {
      const bool adjoins =
          step.value == own.value || std::ranges::count(own.inputs, step.output) > 0;
      if (step.task || !adjoins) continue;
      const Recipe recipe = plan.recipe_of(step);
      if (!reorder_seconds_.contains(recipe.source)) {
        LoadedStep loaded(context_, recipe);
        reorder_seconds_[recipe.source] = time(plan, step, recipe, loaded);
      }
      total += reorder_seconds_[recipe.source];
    }
    return total;
  }

  /// A lead within the noise changes nothing. Alone, the time of a link is mostly its launch, so
  /// there it takes a long lead, and a longer one to break the chain.
  void keep_incumbent_unless_beaten() {
    std::vector<TimedChoice>& choices = ranking_.choices;
    const auto incumbent = std::ranges::find(choices, choices_[layer_], &TimedChoice::choice);
    if (incumbent == choices.end()) return;
    const auto chains = [&](const Choice& choice) {
      return choice.algorithm->chains(task(), choice.settings);
    };
    double lead = 1.02;
    if (chains(incumbent->choice)) lead = chains(choices.front().choice) ? 1.1 : 2;
    if (incumbent->seconds < lead * best_seconds())
      std::rotate(choices.begin(), incumbent, incumbent + 1);
  }

  void drop_wrong_winners() {
    for (std::vector<TimedChoice>& choices = ranking_.choices; !choices.empty();
         choices.erase(choices.begin())) {
      const Plan plan = plan_with(choices.front().choice);
      if (check_alone(context_, plan, own_step(plan), std::min(plan.batch(), 2)).passed()) return;
      warn(choices.front().choice, "gave a wrong result");
    }
    fail("no algorithm runs layer {} correctly within a workspace of {} bytes", task().layer.name,
         limits_.workspace_bytes);
  }

  void warn(const Choice& choice, std::string_view problem) {
    ranking_.warnings.push_back(fmt::format("{} ({}) {} for layer {}", choice.algorithm->name(),
                                            to_string(choice.settings), problem,
                                            task().layer.name));
  }

  Context& context_;
  const std::vector<Task>& tasks_;
  std::vector<Choice> choices_;
  std::size_t layer_;
  SearchLimits limits_;
  StepTimer timer_;
  Stopwatch stopwatch_;
  std::vector<Choice> tried_;
  std::map<std::string, double> reorder_seconds_;
  Ranking ranking_;
};

}  // namespace

Ranking rank_choices(Context& context, const std::vector<Task>& tasks,
                     const std::vector<Choice>& choices, std::size_t layer,
                     const SearchLimits& limits) {
  return Search(context, tasks, choices, layer, limits).run();
}

}  // namespace cnn
