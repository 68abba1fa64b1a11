#include "kernels/harness.hpp"

#include <doctest/doctest.h>

#include <cstdlib>

#include "engine/check/check.hpp"
#include "engine/check/sample_layer.hpp"

namespace cnn::test {

Context& test_context() {
  const char* selector = std::getenv("CNN_CIFAR_TEST_DEVICE");
  // Never destroyed: at exit, some drivers are gone before it.
  static Context& context = *new Context(select_device(selector != nullptr ? selector : ""));
  return context;
}

Case convolving(Shape input, const Convolution& convolution, int images) {
  return {input, sample_layer(convolution, input), images};
}

Case with_residual(Case tried) {
  tried.layer.inputs = {0, 0};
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
  Graph graph{.input = tried.input, .calibrated_input = tried.input_range};
  Layer layer = tried.layer;
  if (!layer.calibrated) layer.calibrated = Range{-1, 2};
  layer.inputs.resize(std::max<std::size_t>(layer.inputs.size(), 1));
  graph.append(layer);
  graph.append({.name = "follower", .operation = Pooling{}});
  return tasks_of(graph, device, precision, tried.images + 2).front();
}

void check_choice(const Task& task, const Choice& choice, int images) {
  Context& context = test_context();
  const Algorithm& algorithm = *choice.algorithm;
  INFO(algorithm.name(), " ", to_string(choice.settings));
  REQUIRE(algorithm.accepts(task, choice.settings));

  Plan plan = lay_out({task}, {choice});
  Step& step = plan.steps.back();
  // A GPU's races show only now and then.
  const int repeats = context.capabilities().is_cpu() ? 1 : 100;
  for (const Layout& layout : algorithm.writes(task)) {
    plan.tensors[step.output].layout = step.task.value().output.layout = layout;
    const StepCheck check =
        with_device_errors([&] { return check_alone(context, plan, step, images, repeats); });
    CHECK(check.error <= check.tolerance);
  }
}

void check_algorithms(const Case& tried, Precision precision) {
  const Task task = task_of(tried, test_context().capabilities(), precision);
  INFO(to_string(precision), " ", to_string(tried.input), " to ", to_string(task.output.shape));
  int takers = 0;
  for (const Algorithm* algorithm : all_algorithms()) {
    if (!algorithm->objection(task).empty()) continue;
    ++takers;
    check_choice(task, {algorithm, algorithm->guess(task)}, tried.images);
  }
  CHECK(takers > 0);
}

}  // namespace cnn::test
