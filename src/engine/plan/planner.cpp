#include "engine/plan/planner.hpp"

#include <algorithm>
#include <set>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "engine/check/trial.hpp"
#include "engine/tune/tuning_table.hpp"
#include "graph/limits.hpp"

namespace cnn {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

const Algorithm* forced_algorithm(const std::string& name, const std::vector<Task>& tasks) {
  if (name.empty()) return nullptr;
  const Algorithm* forced = find_algorithm(name);
  if (forced == nullptr) {
    std::string names;
    for (const Algorithm* algorithm : all_algorithms())
      names += fmt::format(" {}", algorithm->name());
    fail("there is no algorithm '{}'. Available:{}", name, names);
  }
  const auto can_run = [&](const Task& task) { return forced->objection(task).empty(); };
  if (std::ranges::none_of(tasks, can_run)) {
    fail("{} can run no layer of this model. For {}, {}", name, tasks.front().layer.name,
         forced->objection(tasks.front()));
  }
  return forced;
}

class Planner {
 public:
  Planner(const Capabilities& device, const Graph& graph, const SessionOptions& options)
      : device_(device),
        graph_(graph),
        options_(options),
        tuned_(TuningTable::load(options.tuning_file.empty() ? default_tuning_file()
                                                             : options.tuning_file)) {}

  [[nodiscard]] Blueprint plan() const {
    if (options_.batch < 0 || options_.batch > limits::batch) {
      fail("a batch holds 1 to {} images, not {}", limits::batch, options_.batch);
    }
    const int wanted = options_.batch > 0 ? options_.batch : usual_batch();
    for (int batch = wanted; batch > 0; batch /= 2) {
      Blueprint blueprint = plan_for(batch);
      if (!excess(blueprint).empty()) continue;
      if (options_.batch == 0 && batch > 1 && !is_modest(blueprint)) continue;
      if (options_.batch == 0 || batch == wanted) return blueprint;
      fail("a batch of {} needs {}. A batch of {} fits", wanted, excess(plan_for(wanted)), batch);
    }
    fail("even with a batch of 1, the model needs {}", excess(plan_for(1)));
  }

 private:
  /// Large enough to fill the device, and to make up for reading the weights once a batch.
  [[nodiscard]] int usual_batch() const {
    const int units = device_.info.compute_units;
    const bool tensor_cores =
        options_.precision != Precision::fp32 && device_.has(Instructions::mma_sync);
    const int batch = device_.is_cpu() ? std::clamp(48 * units, 96, 768)
                                       : std::clamp((tensor_cores ? 32 : 8) * units, 128, 8192);
    const std::size_t job = options_.expected_images;
    return job > 0 ? static_cast<int>(std::min<std::size_t>(batch, job)) : batch;
  }

  [[nodiscard]] Choice choose(const Task& task, const Algorithm* forced) const {
    std::optional<Choice> choice = tuned_ ? tuned_->find(task) : std::nullopt;
    if (!choice) choice = TuningTable::shipped().find_similar(task);
    const bool overruled = forced != nullptr && forced->objection(task).empty() &&
                           (!choice || choice->algorithm != forced);
    if (overruled) return {forced, forced->guess(task)};
    return choice ? *choice : rule_of_thumb(task);
  }

  [[nodiscard]] Blueprint plan_for(int batch) const {
    Blueprint made{tasks_of(graph_, device_, options_.precision, batch)};
    const Algorithm* forced = forced_algorithm(options_.algorithm, made.tasks);
    for (const Task& task : made.tasks) made.choices.push_back(choose(task, forced));
    made.plan = lay_out(made.tasks, made.choices);
    for (const Step& step : made.plan.steps) made.recipes.push_back(made.plan.recipe_of(step));
    made.memory = plan_memory(made.plan, made.recipes);
    return made;
  }

  /// Of one batch of float images, of which the pipeline keeps a few on each side.
  static std::size_t staging_bytes(const Plan& plan) {
    return sizeof(float) * plan.batch() * plan.tensors.front().shape.size();
  }

  static std::size_t batch_bytes(const Blueprint& blueprint) {
    return blueprint.memory.working_bytes() + 6 * staging_bytes(blueprint.plan);
  }

  /// What it needs beyond the device's means; empty if it fits.
  [[nodiscard]] std::string excess(const Blueprint& blueprint) const {
    const std::size_t buffer =
        std::max(blueprint.memory.largest_bytes, staging_bytes(blueprint.plan));
    if (buffer > device_.largest_buffer) {
      return fmt::format("a buffer of {} MiB, and on {} one may have {}",
                         divide_up(buffer, mebibyte), device_.info.name,
                         device_.largest_buffer / mebibyte);
    }
    const std::size_t total = batch_bytes(blueprint) + blueprint.memory.constant_bytes;
    if (total > device_.info.memory_bytes) {
      return fmt::format("{} MiB of memory, and {} has {}", divide_up(total, mebibyte),
                         device_.info.name, device_.info.memory_bytes / mebibyte);
    }
    return {};
  }

  [[nodiscard]] bool is_modest(const Blueprint& blueprint) const {
    const std::size_t budget = (device_.is_cpu() ? 400 : 3000) * mebibyte;
    return batch_bytes(blueprint) <= std::min(budget, device_.info.memory_bytes / 2);
  }

  const Capabilities& device_;
  const Graph& graph_;
  const SessionOptions& options_;
  std::optional<TuningTable> tuned_;
};

}  // namespace

Instructions Blueprint::instructions() const {
  return std::ranges::max_element(recipes, {}, &Recipe::instructions)->instructions;
}

Blueprint make_blueprint(Context& context, const Graph& graph, const SessionOptions& options) {
  const Planner planner(context.capabilities(), graph, options);
  Blueprint blueprint = planner.plan();
  std::set<Instructions> proved{Instructions::portable};
  const auto unproved = [&](const Recipe& recipe) { return !proved.contains(recipe.instructions); };
  std::vector<std::string> failures;
  while (std::ranges::any_of(blueprint.recipes, unproved)) {
    const Instructions next = std::ranges::find_if(blueprint.recipes, unproved)->instructions;
    const std::string failure = try_instructions(context, next, options.precision);
    if (failure.empty()) {
      proved.insert(next);
    } else {
      failures.push_back(fmt::format("{} failed its trial: {}", to_string(next), failure));
      context.withdraw(next);
      blueprint = planner.plan();
    }
  }
  blueprint.failed_trials = failures;
  return blueprint;
}

}  // namespace cnn
