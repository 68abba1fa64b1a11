#include <doctest/doctest.h>

#include <array>

#include "engine/check/check.hpp"
#include "engine/check/transfer.hpp"
#include "kernels/harness.hpp"
#include "ops/base/algorithms.hpp"
#include "support/skip.hpp"

namespace cnn::test {
namespace {

constexpr int most_channels = 1841;

/// Two outputs, whose weights all take the highest value and all the lowest.
Task with_extreme_weights(int channels) {
  std::vector<float> weights(std::size_t{2} * channels * 9, 1);
  std::fill_n(weights.begin(), weights.size() / 2, -1);
  Graph graph = Graph::taking({channels, 6, 6}, Range{0, 1});
  graph.append({.name = "extreme",
                .operation = Convolution{.outputs = 2,
                                         .window = {.size = {3, 3}},
                                         .weights = share(std::move(weights)),
                                         .bias = share({0, 0})},
                .calibrated = Range{-1, 1}});
  graph.output_last();
  return tasks_of(graph, test_context().capabilities(), Precision::int8, 2).front();
}

/// One image makes the largest sum, and the other the largest transformed patch.
Maps extreme_images(const Shape& shape) {
  constexpr std::array signs{1, 1, -1, -1, 1, 1};
  Maps maps{2, shape};
  maps.for_each([&](int image, int channel, int y, int x) {
    maps.values[maps.index(image, channel, y, x)] = image == 0 || signs.at(y) == signs.at(x);
  });
  return maps;
}

TEST_CASE("integer Winograd is exact at the limits of its numbers, and declines past them") {
  Context& context = test_context();
  if (!context.capabilities().is_cpu()) return skip("integer Winograd is written for CPUs");
  CHECK(!cpu_winograd().obstacle(with_extreme_weights(most_channels + 1)).empty());

  const Task task = with_extreme_weights(most_channels);
  for (const int points : {4, 6}) {
    Settings settings = cpu_winograd().guess(task);
    settings["points"] = points;
    REQUIRE(cpu_winograd().accepts(task, settings));
    const Plan plan = lay_out_alone(task, {&cpu_winograd(), settings});
    const Step& step = plan.steps.back();
    const Recipe recipe = plan.recipe_of(step);
    const Bindings buffers = private_bindings(context, plan, step, recipe, 0);
    LoadedStep loaded(context, recipe);
    loaded.bind(buffers);

    const Tensor& input = step.task.value().input();
    upload(context, buffers.inputs[0], input, extreme_images(input.shape));
    const std::array inputs{download(context, buffers.inputs[0], input, 2)};
    loaded.enqueue(2);
    CHECK(judge(plan, step, inputs, download(context, buffers.output, step.task.value().output, 2))
              .error == 0);
  }
}

}  // namespace
}  // namespace cnn::test
