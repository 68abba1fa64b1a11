#include "engine/check/trial.hpp"

#include <fmt/core.h>

#include "engine/check/check.hpp"
#include "engine/check/sample_layer.hpp"
#include "engine/plan/lay_out.hpp"

namespace cnn {

std::string try_instructions(Context& context, Instructions instructions, Precision precision) {
  constexpr int images = 3;
  Graph graph = Graph::taking({64, 2, 2}, Range{0, 1});
  graph.append(sample_layer({.outputs = 128, .window = same_3x3}, graph.shape_of(0)));
  Task task = tasks_of(graph, context.capabilities(), precision, images).front();
  task.output = {task.output.shape, images, task.input().element, channels_last,
                 task.input().quantisation};

  for (const Algorithm* algorithm : all_algorithms()) {
    if (!algorithm->objection(task).empty()) continue;
    const Plan plan = lay_out_alone(task, {algorithm, algorithm->guess(task)});
    if (plan.recipe_of(plan.steps.back()).instructions != instructions) continue;
    try {
      const Verdict check = check_alone(context, plan, plan.steps.back(), images);
      return check.passed() ? "" : fmt::format("its result was off by {:.2g}", check.error);
    } catch (const BuildError&) {
      return "the driver could not build it";
    }
  }
  return "no algorithm offers a trial";
}

}  // namespace cnn
