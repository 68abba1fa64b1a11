#include "engine/tune/tuner.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <numeric>
#include <set>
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

/// All about a step that bears on its time.
std::string signature_of(const Plan& plan, const Step& step) {
  std::string text = step.algorithm_name() + to_string(step.choice.settings) +
                     to_string(plan.tensors[step.output]);
  for (const int input : step.inputs) text += to_string(plan.tensors[input]);
  if (!step.task) return text;
  for (const Member& member : step.task->members) {
    if (step.choice.algorithm->keeps_choices()) text += to_string(member.choice.settings);
  }
  return text + describe_layer(*step.task);
}

std::size_t workspace_of(const Recipe& recipe) {
  return std::reduce(recipe.scratch_bytes.begin(), recipe.scratch_bytes.end());
}

/// Climbs from each algorithm's guess: one setting at a time while that helps, then two.
class Search {
 public:
  Search(Context& context, const Planner& planner, const Member& tuned, const SearchLimits& limits)
      : context_(context),
        planner_(planner),
        tuned_(tuned),
        limits_(limits),
        timer_(context),
        present_(plan_with(tuned.choice)) {
    const std::string description = describe_layer(task());
    const auto alike =
        task().members.empty() ? planner.layers(task().batch()) : planner.groups(task().batch());
    for (const Member& other : alike) {
      if (describe_layer(other.task) != description) continue;
      ++instances_;
      for (const Task& layer : other.task.layers()) values_.insert(layer.value);
    }
  }

  Ranking run() {
    const std::vector<const Algorithm*> algorithms = contestants();
    try_all({tuned_.choice});
    if (!task().members.empty() && algorithms.front() != planner_.options().forced.algorithm)
      try_all({Choice{}});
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
    std::size_t workspace_bytes = 0;
  };

  [[nodiscard]] const Task& task() const { return tuned_.task; }
  [[nodiscard]] bool has_time() const {
    return stopwatch_.seconds() < limits_.seconds || ranking_.choices.empty();
  }
  [[nodiscard]] double best_seconds() const {
    return ranking_.choices.empty() ? std::numeric_limits<double>::infinity()
                                    : ranking_.choices.front().seconds;
  }

  [[nodiscard]] std::vector<const Algorithm*> contestants() const {
    const auto can_run = [&](const Algorithm* algorithm) { return algorithm->takes(task()); };
    const Algorithm* forced = planner_.options().forced.algorithm;
    if (forced != nullptr && can_run(forced)) return {forced};
    std::vector<const Algorithm*> able;
    std::ranges::copy_if(all_algorithms(), std::back_inserter(able), can_run);
    return able;
  }

  [[nodiscard]] Plan plan_with(const Choice& choice) const {
    Planner changed = planner_;
    changed.prefer(task(), choice);
    return changed.plan(task().batch());
  }

  /// Whether a step runs one of the layers that are being tuned, or reorders for one.
  [[nodiscard]] bool is_own(const Plan& plan, const Step& step) const {
    if (step.task)
      return values_.lower_bound(step.first_value()) != values_.upper_bound(step.value);
    return values_.contains(step.value) || std::ranges::any_of(plan.steps, [&](const Step& reader) {
             return std::ranges::count(reader.inputs, step.output) > 0 && reader.task &&
                    is_own(plan, reader);
           });
  }

  /// How often each step's time counts in a plan's: its own steps, those that the present plan
  /// lacks, and against it those of the present plan that it lacks.
  struct Share {
    const Plan* plan;
    const Step* step;
    int count;
  };

  [[nodiscard]] std::map<std::string, Share> shares_of(const Plan& plan) const {
    std::map<std::string, Share> shares;
    const auto add = [&](const Plan& holder, const Step& step, int count) {
      shares.try_emplace(signature_of(holder, step), Share{&holder, &step, 0})
          .first->second.count += count;
    };
    for (const Step& step : plan.steps) add(plan, step, 1);
    for (const Step& step : present_.steps) {
      if (!is_own(present_, step)) add(present_, step, -1);
    }
    std::erase_if(shares, [](const auto& share) { return share.second.count == 0; });
    return shares;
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
      Entrant entrant{choice, plan_with(choice)};
      if (fits(entrant)) heat.push_back(std::move(entrant));
      if (heat.size() >= usable_cores()) race(std::exchange(heat, {}));
    }
    race(heat);
  }

  /// The step that holds the task or, where a group runs apart, its last member. A concatenation
  /// in place has none.
  [[nodiscard]] const Step* own_step(const Plan& plan) const {
    const auto found = std::ranges::find_if(plan.steps, [&](const Step& step) {
      return step.task && step.first_value() <= task().value && task().value <= step.value;
    });
    return found == plan.steps.end() ? nullptr : &*found;
  }

  /// Also notes its workspace.
  bool fits(Entrant& entrant) const {
    const Step* step = own_step(entrant.plan);
    if (step == nullptr || step->choice != entrant.choice) return true;
    const Recipe recipe = entrant.plan.recipe_of(*step);
    const std::size_t largest = task().device.largest_buffer;
    entrant.workspace_bytes = workspace_of(recipe);
    return entrant.workspace_bytes <= limits_.workspace_bytes &&
           std::ranges::all_of(recipe.scratch_bytes, [&](auto bytes) { return bytes <= largest; });
  }

  [[nodiscard]] std::vector<Recipe> untimed_recipes(const Entrant& entrant) const {
    std::vector<Recipe> recipes;
    for (const auto& [signature, share] : shares_of(entrant.plan)) {
      if (!seconds_.contains(signature)) recipes.push_back(share.plan->recipe_of(*share.step));
    }
    return recipes;
  }

  void race(const std::vector<Entrant>& heat) {
    std::vector<Recipe> all;
    for (const Entrant& entrant : heat)
      std::ranges::move(untimed_recipes(entrant), std::back_inserter(all));
    std::set<std::string_view> sources;
    for (const Recipe& recipe : all) {
      for (const Launch& launch : recipe.launches) sources.insert(recipe.source_of(launch));
    }
    build_what_builds(context_, sources);
    for (const Entrant& entrant : heat) {
      const std::optional<double> seconds = time(entrant);
      if (!seconds) {
        warn(entrant.choice, "did not build");
        continue;
      }
      ranking_.choices.push_back({entrant.choice, *seconds, entrant.workspace_bytes});
      std::ranges::stable_sort(ranking_.choices, {}, &TimedChoice::seconds);
    }
  }

  std::optional<double> time(const Entrant& entrant) {
    double total = 0;
    try {
      for (const auto& [signature, share] : shares_of(entrant.plan)) {
        if (!seconds_.contains(signature))
          seconds_.emplace(signature, time(*share.plan, *share.step));
        total += share.count * seconds_[signature];
      }
    } catch (const WorkGroupError&) {
      // Guesses must fit, or their algorithms would be out of the race for good.
      const auto& [algorithm, settings] = entrant.choice;
      if (algorithm == nullptr || settings == algorithm->guess(task())) throw;
      return {};
    } catch (const BuildError&) {
      return {};
    }
    return std::max(total, 0.0) / instances_;
  }

  double time(const Plan& plan, const Step& step) {
    const Recipe recipe = plan.recipe_of(step);
    LoadedStep loaded(context_, recipe);
    loaded.bind(private_bindings(context_, plan, step, recipe, small_in_every_float));
    return timer_.time(loaded, plan.batch(), hopeless_ratio * instances_ * best_seconds());
  }

  /// A lead within the noise changes nothing.
  void keep_incumbent_unless_beaten() {
    std::vector<TimedChoice>& choices = ranking_.choices;
    const auto incumbent = std::ranges::find(choices, tuned_.choice, &TimedChoice::choice);
    if (incumbent != choices.end() && incumbent->seconds <= 1.02 * best_seconds()) {
      std::rotate(choices.begin(), incumbent, incumbent + 1);
    }
  }

  void drop_wrong_winners() {
    for (std::vector<TimedChoice>& choices = ranking_.choices; !choices.empty();
         choices.erase(choices.begin())) {
      const Plan plan = plan_with(choices.front().choice);
      const Step* step = own_step(plan);
      if (step == nullptr || check_alone(context_, plan, *step, std::min(plan.batch(), 2)).passed())
        return;
      warn(choices.front().choice, "gave a wrong result");
    }
    fail("no algorithm runs layer {} correctly within a workspace of {} bytes", task().layer.name,
         limits_.workspace_bytes);
  }

  void warn(const Choice& choice, std::string_view problem) {
    ranking_.warnings.push_back(fmt::format("{} ({}) {} for layer {}", name_of(choice),
                                            to_string(choice.settings), problem,
                                            task().layer.name));
  }

  Context& context_;
  const Planner& planner_;
  const Member& tuned_;
  SearchLimits limits_;
  StepTimer timer_;
  Plan present_;
  int instances_ = 0;         ///< Layers or groups that one entry of a tuning file would serve.
  std::set<ValueId> values_;  ///< Of those.
  Stopwatch stopwatch_;
  std::vector<Choice> tried_;
  std::map<std::string, double> seconds_;  ///< By signature.
  Ranking ranking_;
};

}  // namespace

Ranking rank_choices(Context& context, const Planner& planner, const Member& tuned,
                     const SearchLimits& limits) {
  return Search(context, planner, tuned, limits).run();
}

}  // namespace cnn
