#include "api/session_state.hpp"

#include "engine/run/tensor_runner.hpp"

namespace cnn {
namespace {

PlannedStep describe_stage(StepInfo info, const Blueprint& blueprint, int output,
                           const Recipe& recipe) {
  info.output = blueprint.plan.tensors[output].shape;
  return {std::move(info),
          {},
          to_string(blueprint.plan.tensors[output]),
          blueprint.memory.buffer_of_tensor[output],
          static_cast<int>(std::ranges::count(recipe.launches, false, &Launch::once)),
          recipe.source};
}

}  // namespace

PlanOptions plan_options(const SessionOptions& options) {
  return {.precision = options.precision,
          .batch = options.batch,
          .expected_images = options.expected_images,
          .forced = {named_algorithm(options.algorithm)},
          .tuning_file = options.tuning_file};
}

Session::State::State(Model loaded, SessionOptions chosen)
    : model(std::move(loaded)),
      options(std::move(chosen)),
      context(select_device(options.device), options.profile || options.trace) {
  network();
}

ImageClassifier& Session::State::images() {
  return for_images ? *for_images : for_images.emplace(context, model.data(), options);
}

Network& Session::State::tensors() {
  if (for_tensors) return *for_tensors;
  const Graph& graph = model.data().graph;
  return for_tensors.emplace(context, graph, with_host_ports(plan_options(options), graph),
                             options.progress);
}

std::vector<PlannedStep> Session::State::steps() {
  const Blueprint& blueprint = network().blueprint();
  const Plan& plan = blueprint.plan;
  std::vector<PlannedStep> described;
  for (const Step& step : plan.steps) {
    const StepInfo info{step.name(),
                        step.algorithm_name(),
                        to_string(step.choice.settings),
                        {},
                        step.flops_per_image()};
    described.push_back(
        describe_stage(info, blueprint, step.output, blueprint.recipes[described.size()]));
    if (!step.task) continue;
    for (const Task& layer : step.task->layers())
      described.back().layers.push_back(layer.layer.name);
  }
  if (options.purpose == Purpose::run) return described;

  const std::vector<Recipe> around = Classifier::recipes_around(plan, model.data().normalisation);
  described.insert(described.begin(), describe_stage({"input", "reorder"}, blueprint,
                                                     plan.inputs.front(), around.front()));
  described.push_back(
      describe_stage({"softmax", "softmax"}, blueprint, plan.outputs.front(), around.back()));
  described.back().buffer = -1;
  return described;
}

}  // namespace cnn
