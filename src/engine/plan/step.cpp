#include "engine/plan/plan.hpp"
#include "ops/conv/cpu/routine.hpp"
#include "ops/layers/softmax.hpp"
#include "ops/layout/reorder.hpp"

namespace cnn {

std::string Step::name() const {
  if (task) return task->layer.name;
  if (edge == Edge::none || rule.head) return algorithm_name();
  return edge == Edge::entry ? "input" : "output";
}

std::string Step::algorithm_name() const {
  if (rule.head) return "softmax";
  return task ? std::string(choice.algorithm->name()) : "reorder";
}

ValueId Step::first_value() const {
  return task && !task->members.empty() ? task->members.front().task.value : value;
}

double Step::flops_per_image() const {
  if (!task) return 0;
  double flops = 0;
  for (const Task& layer : task->layers()) {
    const Convolution* convolution = layer.convolution();
    if (convolution == nullptr) continue;
    const Extent positions = convolution->window.positions(layer.input().shape);
    flops += 2.0 * static_cast<double>(convolution->weights->size()) * positions.area();
  }
  return flops;
}

Recipe Plan::draft_of(const Step& step) const {
  const Tensor& input = tensors[step.inputs.front()];
  if (step.rule.head) return softmax(device, input, *step.rule.head);
  Recipe recipe = step.task ? step.choice.algorithm->prepare(*step.task, step.choice.settings)
                            : reorder(device, input, tensors[step.output], step.rule.pixels, open);
  take_sizes(recipe);
  return recipe;
}

Recipe Plan::recipe_of(const Step& step, const Recipe& lender) const {
  Recipe recipe = draft_of(step);
  borrow_program(device, recipe, lender);
  return recipe;
}

}  // namespace cnn
