#include "engine/plan/planner.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "engine/plan/repertoire.hpp"
#include "graph/limits.hpp"

namespace cnn {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

bool uses_tensor_cores(const Capabilities& device, Precision precision) {
  return precision != Precision::fp32 && device.has(Instructions::mma_sync);
}

/// In int8 a prologue's result would need rounding to a range of its own, as a layer's has. Tensor
/// cores would wait for one that is repeated for each tap.
Prologues prologues_for(const Capabilities& device, const PlanOptions& options) {
  if (options.precision == Precision::int8 || options.calibrating) return Prologues::none;
  return uses_tensor_cores(device, options.precision) ? Prologues::pointwise : Prologues::up_to_3x3;
}

FusedGraph fuse_for(const Capabilities& device, const PlanOptions& options, const Graph& graph) {
  if (options.users_kernel) return fuse_up_to_relus(graph);
  const bool in_int8 = options.precision == Precision::int8;
  // A GPU's pointwise layer is bound by memory, so it may as well read twice the channels. Ranges
  // must serve every device, so int8 and its calibration do the same everywhere.
  const int channel_growth = !device.is_cpu() || in_int8 || options.calibrating ? 2 : 1;
  return fuse(graph, prologues_for(device, options), in_int8, channel_growth);
}

/// Large enough to fill the device, and to make up for reading the weights once a batch.
int usual_batch(const Capabilities& device, const PlanOptions& options) {
  const int units = device.info.compute_units;
  const int batch =
      device.is_cpu()
          ? std::clamp(48 * units, 96, 768)
          : std::clamp((uses_tensor_cores(device, options.precision) ? 32 : 8) * units, 128, 8192);
  const std::size_t job = options.expected_images;
  return job > 0 ? static_cast<int>(std::min<std::size_t>(batch, job)) : batch;
}

/// What a blueprint asks of its device.
struct Needs {
  Needs(const Blueprint& blueprint, bool staged) : device(&blueprint.plan.device) {
    const Plan& plan = blueprint.plan;
    std::size_t staging = 0;
    largest_buffer = blueprint.memory.largest_bytes;
    for (const std::vector<int>& ports : {plan.inputs, plan.outputs}) {
      for (const int port : staged ? ports : std::vector<int>()) {
        const std::size_t bytes = sizeof(float) * plan.batch() * plan.tensors[port].shape.size();
        largest_buffer = std::max(largest_buffer, bytes);
        staging += bytes;
      }
    }
    // The runner keeps three batches in flight, on the host and on the device.
    for_batch = blueprint.memory.working_bytes() + 6 * staging;
    total = for_batch + blueprint.memory.constant_bytes;
  }

  /// What is beyond the device's means; empty if it fits.
  [[nodiscard]] std::string excess() const {
    if (largest_buffer > device->largest_buffer) {
      return fmt::format("a buffer of {} MiB, and on {} one may have {}",
                         divide_up(largest_buffer, mebibyte), device->info.name,
                         device->largest_buffer / mebibyte);
    }
    if (total > device->info.memory_bytes) {
      return fmt::format("{} MiB of memory, and {} has {}", divide_up(total, mebibyte),
                         device->info.name, device->info.memory_bytes / mebibyte);
    }
    return {};
  }

  [[nodiscard]] bool are_modest() const {
    const std::size_t budget = (device->is_cpu() ? 400 : 3000) * mebibyte;
    return for_batch <= std::min(budget, device->info.memory_bytes / 2);
  }

  const Capabilities* device;
  std::size_t largest_buffer;
  std::size_t for_batch;
  std::size_t total;
};

}  // namespace

const Algorithm* named_algorithm(const std::string& name) {
  const Algorithm* found = find_algorithm(name);
  if (found != nullptr || name.empty()) return found;
  std::string names;
  for (const Algorithm* algorithm : all_algorithms())
    names += fmt::format(" {}", algorithm->name());
  fail("there is no algorithm '{}'. Available:{}", name, names);
}

Instructions Blueprint::instructions() const {
  return std::ranges::max_element(recipes, {}, &Recipe::instructions)->instructions;
}

std::string Blueprint::path() const {
  std::string text(to_string(instructions()));
  const auto users = std::ranges::find_if_not(recipes, &std::string::empty, &Recipe::users_file);
  if (users != recipes.end()) text += " and " + users->users_file;
  for (const std::string& failure : failed_trials) text += " (" + failure + ")";
  return text;
}

Planner::Planner(Context& context, const Graph& graph, const PlanOptions& options)
    : Planner(context, graph, options,
              TuningTable::load(options.tuning_file.empty() ? default_tuning_file()
                                                            : options.tuning_file)
                  .value_or(TuningTable{})) {}

Planner Planner::for_graph(const Graph& graph, PlanOptions options) const {
  return {*context_, graph, std::move(options), tuned_};
}

Planner::Planner(Context& context, const Graph& graph, PlanOptions options, TuningTable tuned)
    : context_(&context),
      options_(std::move(options)),
      fused_(fuse_for(context.capabilities(), options_, graph)),
      tuned_(std::move(tuned)) {
  options_.input_layouts.resize(graph.inputs.size());
  options_.output_layouts.resize(graph.outputs.size());
}

bool Planner::is_forced_on(const Task& task) const {
  return options_.forced.algorithm != nullptr && options_.forced.algorithm->takes(task);
}

Choice Planner::winner_of(Contest contest, Undecided undecided) const {
  if (std::optional<Choice> winner = contest.winner(*context_)) return *std::move(winner);
  Choice proven = contest.entrants.front();
  if (undecided != nullptr && !options_.calibrating) undecided->push_back(std::move(contest));
  return proven;
}

Choice Planner::choose(const Task& task, Undecided undecided) const {
  std::optional<Choice> choice = tuned_.find(task);
  if (!choice) choice = TuningTable::shipped().find_similar(task);
  if (!is_forced_on(task)) return choice ? *choice : winner_of(Contest::for_layer(task), undecided);

  const auto& [algorithm, settings] = options_.forced;
  if (settings.empty()) {
    return choice && choice->algorithm == algorithm ? *choice
                                                    : Choice{algorithm, algorithm->guess(task)};
  }
  if (!algorithm->accepts(task, settings)) {
    fail("{} cannot run this {} with {}", algorithm->name(), task.layer.name, to_string(settings));
  }
  return options_.forced;
}

/// A group does not form over what the user chose for its members.
Choice Planner::choose_for_group(const Task& group, const Algorithm& claimant,
                                 Undecided undecided) const {
  if (is_forced_on(group)) return choose(group, undecided);
  const auto any_member = [&](const auto& holds) {
    return std::ranges::any_of(group.members, holds, &Member::task);
  };
  if (any_member([&](const Task& task) { return is_forced_on(task); })) return {};
  if (const std::optional<Choice> stored = tuned_.find(group)) return *stored;
  const bool overrules = !claimant.keeps_choices() && any_member([&](const Task& task) {
    return tuned_.find(task).has_value();
  });
  if (overrules || !claimant.suits(group)) return {};
  const Choice joined{&claimant, claimant.guess(group)};
  return claimant.must_win(group) ? winner_of({group, {Choice{}, joined}}, undecided) : joined;
}

bool Planner::is_between_planes(const Task& task) const {
  const Graph& graph = fused_.graph;
  const auto may_be_planar = [&](const std::optional<Layout>& layout) {
    return layout ? *layout == planar : !options_.callers_ports;
  };
  const auto output = std::ranges::find(graph.outputs, task.value, &GraphOutput::value);
  if (options_.calibrating || output == graph.outputs.end() || task.readers > 1) return false;
  return may_be_planar(options_.output_layouts[output - graph.outputs.begin()]) &&
         std::ranges::all_of(task.layer.inputs, [&](ValueId value) {
           return graph.is_input(value) && may_be_planar(options_.input_layouts[value]);
         });
}

std::vector<Member> Planner::layers(int batch, const Habits& habits, Undecided undecided) const {
  std::vector<Member> chosen;
  for (Task& task : tasks_of(fused_.graph, context_->capabilities(), options_.precision, batch,
                             options_.fp32_outputs)) {
    task.is_between_planes = is_between_planes(task);
    task.open = options_.open;
    const std::optional<Choice> habit = habits.choice_for(task);
    Choice choice = habit ? *habit : choose(task, undecided);
    chosen.push_back({std::move(task), std::move(choice)});
  }
  return chosen;
}

std::vector<Member> Planner::grouped(std::span<const Member> layers, const Habits& habits,
                                     std::vector<Member>& offered, Undecided undecided) const {
  const auto next_step = [&]() -> Member {
    if (std::optional<Member> group = habits.group_at(layers)) return *std::move(group);
    const bool is_settled = habits.has_met(layers.front().task);
    for (const Algorithm* claimant : all_algorithms()) {
      if (is_settled && !claimant->regroups_freely()) continue;
      std::optional<Task> group = claimed_group(*claimant, layers);
      if (!group || options_.calibrating) continue;
      Choice choice = choose_for_group(*group, *claimant, undecided);
      offered.push_back({std::move(*group), std::move(choice)});
      if (offered.back().choice.algorithm != nullptr) return offered.back();
    }
    return layers.front();
  };
  std::vector<Member> work;
  while (!layers.empty()) {
    work.push_back(next_step());
    layers = layers.subspan(std::max<std::size_t>(work.back().task.members.size(), 1));
  }
  return work;
}

std::vector<Member> Planner::groups(int batch) const {
  std::vector<Member> offered;
  grouped(layers(batch), {}, offered, nullptr);
  return offered;
}

Ports Planner::ports(int batch) const {
  const Graph& graph = fused_.graph;
  const auto port = [&](ValueId value, bool fp32, std::optional<Layout> layout) {
    const Tensor tensor =
        tensor_of(graph, value, fp32 ? Precision::fp32 : options_.precision, batch);
    return Port{value, tensor.laid_out(layout.value_or(channels_last)), !layout};
  };
  Ports made;
  for (ValueId value = 0; graph.is_input(value); ++value) {
    made.inputs.push_back(port(value, false, options_.input_layouts[value]));
  }
  for (std::size_t index = 0; index < graph.outputs.size(); ++index) {
    made.outputs.push_back(
        port(graph.outputs[index].value, options_.fp32_outputs, options_.output_layouts[index]));
  }
  return made;
}

Plan Planner::plan(int batch, const Habits& habits, Undecided undecided) const {
  std::vector<Member> offered;
  const std::vector<Member> work =
      grouped(layers(batch, habits, undecided), habits, offered, undecided);
  const Algorithm* forced = options_.forced.algorithm;
  if (forced != nullptr && std::ranges::none_of(work, [&](const Member& step) {
        return step.choice.algorithm == forced;
      })) {
    if (context_->capabilities().withdrawn.contains(forced->name()))
      fail<DeviceError>("{}", context_->failed_trials().back());
    fail("{} can run no layer of this model. For {}, {}", forced->name(),
         work.front().task.layer.name, forced->obstacle(work.front().task));
  }
  const bool copy_is_wanted = std::ranges::any_of(work, [&](const Member& step) {
    return may_need_no_step(step.task) && is_forced_on(step.task);
  });
  return lay_out(work, ports(batch), !options_.calibrating && !copy_is_wanted);
}

Blueprint Planner::blueprint(int batch, const Habits& habits) const {
  Blueprint made;
  made.plan = plan(batch, habits, &made.undecided);
  for (const Step& step : made.plan.steps) made.recipes.push_back(made.plan.draft_of(step));
  made.memory = plan_memory(made.plan, made.recipes, options_.callers_ports);
  return made;
}

Blueprint Planner::largest_that_fits(const Habits& habits) const {
  if (options_.batch < 0 || options_.batch > limits::batch) {
    fail("a batch holds 1 to {} images, not {}", limits::batch, options_.batch);
  }
  const bool staged = !options_.input_layouts.front() && !options_.callers_ports;
  const int wanted =
      options_.batch > 0 ? options_.batch : usual_batch(context_->capabilities(), options_);
  for (int batch = wanted; batch > 0; batch /= 2) {
    Blueprint made = blueprint(batch, habits);
    const Needs needs(made, staged);
    if (!needs.excess().empty()) continue;
    if (options_.batch == 0 && batch > 1 && !needs.are_modest()) continue;
    if (options_.batch == 0 || batch == wanted) return made;
    fail("a batch of {} needs {}. A batch of {} fits", wanted,
         Needs(blueprint(wanted, habits), staged).excess(), batch);
  }
  fail(Missing::tiles, "even with a batch of 1, the model needs {}",
       Needs(blueprint(1, habits), staged).excess());
}

Blueprint Planner::settle() const {
  return std::move(Repertoire().settle(*context_, *this, {}).front());
}

}  // namespace cnn
