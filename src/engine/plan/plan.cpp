#include "engine/plan/plan.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "ops/layout/reorder.hpp"

namespace cnn {
namespace {

Quantisation quantisation_of(const Graph& graph, ValueId value) {
  const auto& range = value == 0 ? graph.calibrated_input : graph.layers[value - 1].calibrated;
  if (!range) fail(Missing::calibration, "int8 needs activation ranges from a calibration");
  return Quantisation::covering(*range);
}

/// For each value, the layouts that its first reader takes.
std::vector<std::vector<Layout>> wanted_layouts(const std::vector<Task>& tasks,
                                                const std::vector<Choice>& choices) {
  std::vector<std::vector<Layout>> wanted(tasks.size() + 1, {channels_last});
  for (std::size_t layer = tasks.size(); layer-- > 0;) {
    const std::vector<ValueId>& values = tasks[layer].layer.inputs;
    for (std::size_t input = 0; input < values.size(); ++input) {
      wanted[values[input]] =
          choices[layer].algorithm->reads(tasks[layer], static_cast<int>(input));
    }
  }
  return wanted;
}

class PlanBuilder {
 public:
  PlanBuilder(const Capabilities& device, const Tensor& input) : plan_{device} { add_value(input); }

  void add_layer(Task task, const Choice& choice, const std::vector<Layout>& wanted) {
    Step step{.name = task.layer.name, .choice = choice};
    for (int input = 0; input < std::ssize(task.inputs); ++input) {
      step.inputs.push_back(
          find_copy(task.layer.inputs[input], choice.algorithm->reads(task, input)));
      task.inputs[input] = plan_.tensors[step.inputs.back()];
    }
    const std::vector<Layout> offered = choice.algorithm->writes(task);
    const auto shared = std::ranges::find_first_of(wanted, offered);
    task.output.layout = shared == wanted.end() ? offered.front() : *shared;

    step.value = static_cast<ValueId>(copies_.size());
    step.output = add_value(task.output);
    step.task = std::move(task);
    plan_.steps.push_back(std::move(step));
  }

  Plan finish() { return std::move(plan_); }

 private:
  int add_tensor(const Tensor& tensor) {
    plan_.tensors.push_back(tensor);
    return static_cast<int>(plan_.tensors.size()) - 1;
  }

  int add_value(const Tensor& tensor) {
    return copies_.emplace_back(1, add_tensor(tensor)).front();
  }

  /// A tensor that holds `value` in one of the layouts, made by a reorder if need be.
  int find_copy(ValueId value, const std::vector<Layout>& layouts) {
    std::vector<int>& copies = copies_[value];
    for (const int copy : copies) {
      if (std::ranges::count(layouts, plan_.tensors[copy].layout) > 0) return copy;
    }
    copies.push_back(add_tensor(plan_.tensors[copies.front()].laid_out(layouts.front())));
    plan_.steps.push_back(
        {.name = "reorder", .inputs = {copies.front()}, .output = copies.back(), .value = value});
    return copies.back();
  }

  Plan plan_;
  std::vector<std::vector<int>> copies_;  ///< For each value, the tensors that hold it.
};

}  // namespace

std::string Step::algorithm_name() const {
  return task ? std::string(choice.algorithm->name()) : "reorder";
}

Recipe Plan::recipe_of(const Step& step) const {
  if (step.task) return step.choice.algorithm->prepare(*step.task, step.choice.settings);
  return reorder(device, tensors[step.inputs.front()], tensors[step.output]);
}

std::vector<Task> tasks_of(const Graph& graph, const Capabilities& device, Precision precision,
                           int batch) {
  if (const std::string reason = device.objection(precision); !reason.empty()) {
    fail("{} cannot run in {}: {}", device.info.name, to_string(precision), reason);
  }
  const auto tensor_of = [&](ValueId value) {
    Tensor tensor{graph.shape_of(value), batch};
    if (value != graph.output()) tensor.element = element_of(precision);
    if (tensor.element == Element::u8) tensor.quantisation = quantisation_of(graph, value);
    return tensor;
  };
  std::vector<Task> tasks;
  for (const Layer& layer : graph.layers) {
    Task task{device, layer, {}, tensor_of(static_cast<ValueId>(tasks.size()) + 1)};
    for (const ValueId value : layer.inputs) task.inputs.push_back(tensor_of(value));
    tasks.push_back(std::move(task));
  }
  return tasks;
}

Choice rule_of_thumb(const Task& task) {
  for (const Algorithm* algorithm : all_algorithms()) {
    if (algorithm->objection(task).empty() && algorithm->suits(task)) {
      return {algorithm, algorithm->guess(task)};
    }
  }
  fail("no algorithm can run layer {} on {}", task.layer.name, task.device.info.name);
}

Plan lay_out(const std::vector<Task>& tasks, const std::vector<Choice>& choices) {
  const auto wanted = wanted_layouts(tasks, choices);
  PlanBuilder builder(tasks.front().device, tasks.front().input().laid_out(wanted[0].front()));
  for (std::size_t layer = 0; layer < tasks.size(); ++layer) {
    builder.add_layer(tasks[layer], choices[layer], wanted[layer + 1]);
  }
  return builder.finish();
}

}  // namespace cnn
