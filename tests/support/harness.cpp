#include "kernels/harness.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <random>

#include "engine/check/check.hpp"
#include "engine/plan/habits.hpp"
#include "engine/tune/tuning_table.hpp"
#include "graph/fuse.hpp"
#include "support/sample_layer.hpp"

namespace cnn::test {
namespace {

/// The guess, then others that the algorithm allows. The task seeds them, so that each case tries
/// its own.
std::vector<Settings> sample_settings(const Algorithm& algorithm, const Task& task) {
  constexpr int most_draws = 200;
  const char* size = std::getenv("CNN_CIFAR_TEST_SAMPLES");
  // A CPU's driver is slow to build, so there each form of a task gets one program.
  const bool sparing = size == nullptr && task.device.is_cpu();
  const bool draws = sparing ? task.open : !task.open;
  const std::size_t usual = draws ? 1 : 0;
  const std::size_t wanted = 1 + (size != nullptr ? std::stoul(size) : usual);
  const std::string description = describe_layer(task);
  std::seed_seq seed(description.begin(), description.end());
  std::mt19937 generator(seed);
  std::vector<Settings> sample{algorithm.guess(task)};
  for (int draw = 0; draw < most_draws && sample.size() < wanted; ++draw) {
    Settings settings;
    for (const auto& [name, values] : algorithm.search_space(task))
      settings[name] = values[generator() % values.size()];
    if (algorithm.allows(task, settings) && std::ranges::count(sample, settings) == 0)
      sample.push_back(settings);
  }
  if (sparing) return {sample.back()};
  return sample;
}

bool is_asked_for(const Algorithm& algorithm) {
  const char* only = std::getenv("CNN_CIFAR_TEST_ALGORITHM");
  return only == nullptr || algorithm.name().starts_with(only);
}

/// With its sizes as constants, or as run-time values.
void check_form(const Task& task, int images) {
  INFO(describe_layer(task), std::string(task.open ? ", open" : ""));
  for (const Algorithm* algorithm : all_algorithms()) {
    if (!algorithm->obstacle(task).empty()) continue;
    if (!is_asked_for(*algorithm)) continue;
    for (const Settings& settings : sample_settings(*algorithm, task))
      check_choice(task, {algorithm, settings}, images);
  }
  CHECK(std::ranges::any_of(all_algorithms(),
                            [&](const Algorithm* each) { return each->takes(task); }));
}

Task opened(Task task) {
  task.open = true;
  for (Member& member : task.members) {
    member.task.open = true;
    member.choice = rule_of_thumb(member.task);
  }
  return task;
}

void check_task(const Task& task, int images) {
  const char* named = std::getenv("CNN_CIFAR_TEST_FORM");
  const std::string_view only = named != nullptr ? named : "";
  if (only != "open") check_form(task, images);
  if (only != "fixed") check_form(opened(task), images);
}

std::vector<Task> fused_tasks(const Graph& graph, Precision precision, int images) {
  const Prologues prologues = precision == Precision::int8 ? Prologues::none : Prologues::up_to_3x3;
  return tasks_of(fuse(graph, prologues).graph, test_context().capabilities(), precision,
                  images + 2);
}

/// Each layer, and then the longest group that each algorithm claims from each.
std::vector<Task> open_layers_and_groups(const Graph& graph, Precision precision, int images,
                                         Habits& habits) {
  std::vector<Task> tasks = fused_tasks(graph, precision, images);
  std::vector<Member> layers;
  for (Task& task : tasks) {
    task.open = true;
    layers.push_back({task, habits.choice_for(task).value_or(rule_of_thumb(task))});
    habits.learn(lay_out_alone(task, layers.back().choice));
  }
  for (const Algorithm* algorithm : all_algorithms()) {
    for (std::span<const Member> rest = layers; !rest.empty();) {
      const std::optional<Task> group = claimed_group(*algorithm, rest);
      if (group) tasks.push_back(*group);
      rest = rest.subspan(group ? group->members.size() : 1);
    }
  }
  return tasks;
}

std::string source_of(const Task& task, const Choice& choice) {
  const Plan plan = lay_out_alone(task, choice);
  return plan.recipe_of(plan.steps.back()).source.text();
}

}  // namespace

Context& test_context() {
  const char* selector = std::getenv("CNN_CIFAR_TEST_DEVICE");
  // Never destroyed: at exit, some drivers are gone before it.
  static Context& context = *new Context(select_device(selector != nullptr ? selector : ""));
  return context;
}

std::set<std::string_view>& met_algorithms() {
  static std::set<std::string_view> names;
  return names;
}

Case convolving(Shape input, const Convolution& convolution, int images) {
  return {input, sample_layer(convolution, input), images};
}

Case with_residual(Case tried) {
  tried.layer.inputs = {0, 0};
  std::get<Convolution>(tried.layer.operation).epilogue = {{Arithmetic{}, {{false, 0}, {true, 1}}}};
  return tried;
}

Case unclamped(Case tried) {
  tried.layer.clamp = {};
  tried.layer.calibrated = Range{-2, 2};
  return tried;
}

Case with_zero_point(Case tried) {
  tried.input_range = {-1, 1.5};
  return tried;
}

Task task_of(const Case& tried, const Capabilities& device, Precision precision) {
  Graph graph = Graph::taking(tried.input, tried.input_range);
  Layer layer = tried.layer;
  if (!layer.calibrated) layer.calibrated = Range{-1, 2};
  layer.inputs.resize(std::max<std::size_t>(layer.inputs.size(), 1));
  graph.append(layer);
  return tasks_of(graph, device, precision, tried.images + 2).front();
}

void check_choice(const Task& task, const Choice& choice, int images) {
  Context& context = test_context();
  const Algorithm& algorithm = *choice.algorithm;
  INFO(algorithm.name(), " ", to_string(choice.settings));
  REQUIRE(algorithm.accepts(task, choice.settings));
  met_algorithms().insert(algorithm.name());

  Plan plan = lay_out_alone(task, choice);
  Step& step = plan.steps.back();
  // A GPU's races show only now and then.
  const int repeats = context.capabilities().is_cpu() ? 1 : 100;
  for (const Layout& layout : algorithm.writes(task)) {
    plan.tensors[step.output].layout = step.task.value().output.layout = layout;
    const Verdict check =
        with_device_errors([&] { return check_alone(context, plan, step, images, repeats); });
    CHECK(check.error <= check.tolerance);
  }
}

void check_algorithms(const Case& tried, Precision precision) {
  check_task(task_of(tried, test_context().capabilities(), precision), tried.images);
}

void check_graph(const Graph& graph, Precision precision, int images) {
  for (const Task& task : fused_tasks(graph, precision, images)) check_task(task, images);
}

int check_groups(const Graph& graph, Precision precision, int images) {
  std::vector<Member> layers;
  for (const Task& task : fused_tasks(graph, precision, images))
    layers.push_back({task, rule_of_thumb(task)});
  int groups = 0;
  for (const Algorithm* algorithm : all_algorithms()) {
    for (std::span<const Member> rest = layers; !rest.empty();) {
      const std::optional<Task> group = claimed_group(*algorithm, rest);
      if (group) check_task(*group, images);
      groups += group ? 1 : 0;
      rest = rest.subspan(group ? group->members.size() : 1);
    }
  }
  return groups;
}

void check_block(const Algorithm& algorithm, const Graph& graph, Precision precision,
                 const Algorithm* of_last, int images) {
  INFO(to_string(precision));
  std::vector<Member> layers;
  for (const Task& task : fused_tasks(graph, precision, images))
    layers.push_back({task, rule_of_thumb(task)});
  for (const bool open : {false, true}) {
    REQUIRE(algorithm.claim(layers) == layers.size());
    Task group = open ? opened(group_of(layers)) : group_of(layers);
    if (Member& last = group.members.back(); of_last != nullptr)
      last.choice = {of_last, of_last->guess(last.task)};
    if (open && !algorithm.takes(group)) continue;
    for (const Settings& settings : sample_settings(algorithm, group))
      check_choice(group, {&algorithm, settings}, images);
  }
}

void check_sizes(const std::function<Graph(Extent)>& graph_at, Precision precision,
                 std::span<const Extent> sizes) {
  Habits habits;
  const std::vector<Task> first = open_layers_and_groups(graph_at({16, 16}), precision, 2, habits);
  for (int call = 0; const Extent size : sizes) {
    const int images = 1 + call++ % 3;
    const std::vector<Task> tasks =
        open_layers_and_groups(graph_at(size), precision, images, habits);
    for (const Task& task : tasks) {
      INFO(describe_layer(task));
      const auto alike = std::ranges::find(first, task.layer.name,
                                           [](const Task& each) { return each.layer.name; });
      // Chains take only short layers, and so end elsewhere at other sizes.
      if (alike == first.end() && !task.members.empty()) continue;
      REQUIRE(alike != first.end());
      const Task& usual = *alike;
      for (const Algorithm* algorithm : all_algorithms()) {
        if (!algorithm->takes(usual) || !algorithm->takes(task) || !is_asked_for(*algorithm))
          continue;
        const Settings guess = algorithm->guess(usual);
        const Choice choice{algorithm, algorithm->resized(task, guess)};
        check_choice(task, choice, images);
        CHECK_MESSAGE((source_of(task, choice) == source_of(usual, {algorithm, guess})),
                      algorithm->name());
      }
    }
  }
}

}  // namespace cnn::test
