#include <doctest/doctest.h>

#include "engine/check/check.hpp"
#include "engine/plan/planner.hpp"
#include "engine/small_network.hpp"
#include "engine/tune/tuning_table.hpp"
#include "graph/fuse.hpp"
#include "kernels/harness.hpp"
#include "ops/base/algorithms.hpp"
#include "reference/reference.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

const Graph& fused_network() {
  static const Graph graph = fuse(small_network()).graph;
  return graph;
}

/// The test device, with a claim to less than it has.
Context limited_context(int largest_work_group, std::size_t largest_buffer) {
  Device device = select_device(std::to_string(test_context().capabilities().info.index));
  device.capabilities.largest_work_group = largest_work_group;
  device.capabilities.largest_buffer = largest_buffer;
  return Context(device);
}

TEST_CASE("no step writes a buffer whose tensor is still to be read") {
  const Blueprint made = make_blueprint(test_context(), fused_network(), {.batch = 4});
  const std::vector<int>& buffer_of = made.memory.buffer_of_tensor;
  std::map<int, int> held{{buffer_of[0], 0}};
  for (const Step& step : made.plan.steps) {
    held[buffer_of[step.output]] = step.output;
    for (const int tensor : step.inputs) CHECK(held[buffer_of[tensor]] == tensor);
    CHECK(made.memory.buffer_bytes[buffer_of[step.output]] >=
          made.plan.tensors[step.output].bytes());
  }
  CHECK(made.memory.buffer_bytes.size() == 2);
}

TEST_CASE("a batch that cannot fit is named, with one that can") {
  Context context = limited_context(64, 1 << 20);
  const SessionOptions too_many{.batch = 4096, .algorithm = "gpu_direct"};
  CHECK_REFUSED(make_blueprint(context, fused_network(), too_many), "needs a buffer of ");
  CHECK_REFUSED(make_blueprint(context, fused_network(), too_many), "may have 1. A batch of ");
  CHECK(make_blueprint(context, fused_network(), {}).memory.largest_bytes <= 1 << 20);
}

TEST_CASE("the GPU forms keep to a device's largest work-group") {
  Context context = limited_context(64, 256 << 20);
  for (const char* algorithm : {"gpu_direct", "gpu_winograd"}) {
    for (const Recipe& recipe :
         make_blueprint(context, fused_network(), {.batch = 512, .algorithm = algorithm}).recipes) {
      for (const Launch& launch : recipe.launches) CHECK(launch.group_size <= 64);
    }
  }
}

TEST_CASE("what cannot run is refused with the reason") {
  const auto plan = [](const SessionOptions& options) {
    make_blueprint(test_context(), fused_network(), options);
  };
  CHECK_REFUSED(plan({.algorithm = "fft"}), "gpu_direct");
  CHECK_REFUSED(plan({.algorithm = "nvidia_mma"}), "can run no layer");
  CHECK_REFUSED(plan({.precision = Precision::int8}), "--calibration");
  CHECK_REFUSED(tasks_of(fused_network(), {}, Precision::tf32, 1), "Ampere");
}

TEST_CASE("instructions that the driver cannot build give way to portable ones") {
  Device device = select_device("cpu");
  device.capabilities.instructions = {Instructions::portable, Instructions::mma_sync};
  Context context(device);
  const Blueprint made = make_blueprint(context, fused_network(), {.precision = Precision::fp16});
  CHECK(made.instructions() == Instructions::portable);
  CHECK(made.failed_trials.size() == 1);
}

TEST_CASE("the judge fails a value that is slightly off, and NaN") {
  const Blueprint made = make_blueprint(test_context(), fused_network(), {.batch = 1});
  const Step& step = made.plan.steps.front();
  const std::vector<float> pixels = noise_images(fused_network().input, 1);
  const std::vector<Maps> inputs{{1, fused_network().input, {pixels.begin(), pixels.end()}}};
  Maps output = reference::run(step.task.value().layer, inputs);
  CHECK(judge(step, inputs, output).passed());
  output.values[5] += 1e-3;
  CHECK_FALSE(judge(step, inputs, output).passed());
  output.values[5] = std::numeric_limits<double>::quiet_NaN();
  CHECK_FALSE(judge(step, inputs, output).passed());
}

TEST_CASE("a stored choice serves only its own driver and batch, and only if it is valid") {
  const auto task_for = [](int batch) {
    return tasks_of(fused_network(), test_context().capabilities(), Precision::fp32, batch).front();
  };
  Task task = task_for(8);
  Choice choice{&gpu_direct(), gpu_direct().guess(task)};
  TuningTable table;
  table.record(task, choice);
  table = TuningTable::parse(table.to_json());
  CHECK(table.find(task) == choice);
  CHECK_FALSE(table.find(task_for(9)));
  CHECK(table.find_similar(task_for(16)) == choice);
  CHECK_FALSE(table.find_similar(task_for(17)));

  task.device.info.driver += " patched";
  CHECK_FALSE(table.find(task));
  choice.settings["depth"] = 7;
  table.record(task, choice);
  CHECK_FALSE(table.find(task));
}

}  // namespace
}  // namespace cnn::test
