#include <doctest/doctest.h>

#include "engine/check/check.hpp"
#include "engine/check/own_data.hpp"
#include "engine/check/transfer.hpp"
#include "engine/plan/planner.hpp"
#include "engine/run/network.hpp"
#include "engine/small_network.hpp"
#include "engine/tune/tuning_table.hpp"
#include "graph/fuse.hpp"
#include "kernels/harness.hpp"
#include "ops/base/algorithms.hpp"
#include "reference/reference.hpp"
#include "support/graphs.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

const Graph& fused_network() {
  static const Graph graph = fuse(small_network().graph).graph;
  return graph;
}

Blueprint make_blueprint(Context& context, const PlanOptions& options) {
  return Planner(context, small_network().graph, options).settle();
}

PlanOptions forcing(const std::string& algorithm, int batch = 0) {
  return {.batch = batch, .forced = {named_algorithm(algorithm)}};
}

/// The test device, with a claim to less than it has.
Context limited_context(int largest_work_group, std::size_t largest_buffer) {
  Device device = select_device(std::to_string(test_context().capabilities().info.index));
  device.capabilities.largest_work_group = largest_work_group;
  device.capabilities.largest_buffer = largest_buffer;
  return Context(device);
}

TEST_CASE("no step writes a buffer whose tensor is still to be read") {
  const Blueprint made = make_blueprint(test_context(), {.batch = 4});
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

TEST_CASE("a GPU reads slices, and the parts of a concatenation, where they lie") {
  constexpr Window same_pool{.size = {3, 3}, .padding = {1, 1, 1, 1}};
  Sketch sketch({32, 3, 5});
  const ValueId whole = sketch.scale();
  const ValueId half = sketch.add(Rearrange{{16, 3, 5}, {{{16 * 15, 1}}, 16 * 15}});
  const ValueId pooled = sketch.add(Pooling{.window = same_pool});
  const ValueId sum = sketch.combine(Arithmetic::Kind::add, half, pooled);
  sketch.add(Concat{}, {sketch.add(Concat{}, {whole, pooled}), sum});
  sketch.scale();
  const Graph graph = sketch.finished();

  Device device = select_device(std::to_string(test_context().capabilities().info.index));
  device.capabilities.info.kind = DeviceKind::gpu;
  Context context(device);
  Network network(context, graph, {.batch = 2});
  const Plan& plan = network.plan();
  CHECK(plan.steps.size() == 4);
  const Maps input = noise_maps(graph.shape_of(0), 2);
  upload(context, network.buffer_of(plan.inputs[0]), plan.tensors[plan.inputs[0]], input);
  network.enqueue(2);
  const Maps output =
      download(context, network.buffer_of(plan.outputs[0]), plan.tensors[plan.outputs[0]], 2);
  CHECK(relative_error(output, reference::run(graph, {input}).front()) < 1e-6);
}

TEST_CASE("a batch that cannot fit is named, with one that can") {
  Context context = limited_context(64, 1 << 20);
  const PlanOptions too_many = forcing("gpu_direct", 4096);
  CHECK_REFUSED(make_blueprint(context, too_many), "needs a buffer of ");
  CHECK_REFUSED(make_blueprint(context, too_many), "may have 1. A batch of ");
  CHECK(make_blueprint(context, {}).memory.largest_bytes <= 1 << 20);
}

TEST_CASE("the GPU forms keep to a device's largest work-group") {
  Context context = limited_context(64, 256 << 20);
  for (const char* algorithm : {"gpu_direct", "gpu_winograd"}) {
    for (const Recipe& recipe : make_blueprint(context, forcing(algorithm, 512)).recipes) {
      for (const Launch& launch : recipe.launches) CHECK(launch.group_size <= 64);
    }
  }
}

TEST_CASE("what cannot run is refused with the reason") {
  const auto plan = [](const PlanOptions& options) { make_blueprint(test_context(), options); };
  CHECK_REFUSED(plan(forcing("fft")), "gpu_direct");
  CHECK_REFUSED(plan(forcing("nvidia_mma")), "can run no layer");
  CHECK_REFUSED(plan({.precision = Precision::int8}), "from a calibration");
  CHECK_REFUSED(tasks_of(fused_network(), {}, Precision::tf32, 1), "Ampere");
}

TEST_CASE("instructions that the driver cannot build give way to portable ones") {
  Device device = select_device("cpu");
  device.capabilities.instructions = {Instructions::portable, Instructions::mma_sync};
  Context context(device);
  const Blueprint made = make_blueprint(context, {.precision = Precision::fp16});
  CHECK(made.instructions() == Instructions::portable);
  CHECK(made.failed_trials.size() == 1);
}

TEST_CASE("a trial passes a sound driver, however odd the model's own numbers") {
  using enum Activation::Kind;
  for (const Activation::Kind kind : {identity, floor, reciprocal}) {
    Sketch sketch({16, 6, 6});
    sketch.convolve({.outputs = 16, .window = same_3x3});
    auto& convolution = std::get<Convolution>(sketch.graph.layers.back().operation);
    std::vector<float> tiny = *convolution.weights;
    for (float& weight : tiny) weight *= 1e-7F;
    convolution.weights = share(tiny);
    convolution.bias = share(std::vector<float>(16));
    sketch.activate(kind);
    const Shape shape = sketch.graph.shape_of(0);
    const ValueId features = sketch.graph.last();
    const ValueId token = sketch.add(Literal{shape, share(std::vector(shape.size(), 1e-6F))});
    sketch.add(Concat{}, {features, token});
    sketch.convolve({.outputs = 4});
    const Blueprint made =
        Planner(test_context(), sketch.finished(), {.precision = Precision::fp16, .batch = 2})
            .settle();
    // Not through the trials themselves, whose verdicts may be on disk.
    for (const Step& planned : made.plan.steps) {
      INFO(planned.name());
      const Step step = with_own_data(planned);
      const Sample sample =
          run_alone(test_context(), made.plan, step, made.plan.recipe_of(step), 2);
      CHECK(wrong_share(made.plan, step, sample, 8) == 0);
    }
  }
}

TEST_CASE("the judge fails a value that is slightly off, and NaN") {
  const Blueprint made = make_blueprint(test_context(), forcing("gpu_direct", 1));
  const Step& step = made.plan.steps.front();
  const std::vector<float> pixels = noise_images(fused_network().shape_of(0), 1);
  const std::vector<Maps> inputs{{1, fused_network().shape_of(0), {pixels.begin(), pixels.end()}}};
  Maps output = reference::run(step.task.value().layer, inputs);
  CHECK(judge(made.plan, step, inputs, output).passed());
  output.values[5] += 1e-3;
  CHECK_FALSE(judge(made.plan, step, inputs, output).passed());
  output.values[5] = std::numeric_limits<double>::quiet_NaN();
  CHECK_FALSE(judge(made.plan, step, inputs, output).passed());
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

TEST_CASE("stored choices outlast a change of kernels, of fusion and of the search space") {
  Graph graph = Graph::taking({16, 4, 4});
  graph.append(sample_layer({.outputs = 16, .window = same_3x3}, graph.shape_of(0)));
  graph.append({.name = "bend", .operation = Activation{Activation::Kind::tanh}});
  graph.append({.name = "pool", .operation = Pooling{.window = halving_2x2}});
  graph.output_last();
  const Capabilities device{
      .info = {.name = "Chip", .driver = "1"}, .largest_work_group = 256, .local_bytes = 1 << 15};
  const std::vector<Task> tasks = tasks_of(fuse(graph).graph, device, Precision::fp32, 4);
  REQUIRE(tasks.size() == 1);

  const TuningTable table = TuningTable::parse(R"({"version": 1, "entries": [
    {"device": "Chip", "driver": "1", "kernels": "0a", "batch": 4, "layer": "fp32 16x4x4 to 16x4x4, 3x3",
     "algorithm": "gpu_direct", "settings": {"depth": 7}},
    {"device": "Chip", "driver": "1", "kernels": "0b", "batch": 4, "layer": "fp32 16x4x4 to 16x4x4, 3x3",
     "algorithm": "gpu_direct", "settings": {"slices": 16}}]})");
  Choice expected{&gpu_direct(), gpu_direct().guess(tasks.front())};
  expected.settings["slices"] = 16;
  CHECK(table.find(tasks.front()) == expected);
}

}  // namespace
}  // namespace cnn::test
