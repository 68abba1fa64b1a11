#include <doctest/doctest.h>

#include "cnn/plan.hpp"
#include "graph/model_data.hpp"
#include "io/labels/class_names.hpp"
#include "kernels/harness.hpp"
#include "reference/reference.hpp"
#include "support/graphs.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

Model model_of(const Graph& graph) {
  const int channels = graph.shape_of(0).channels;
  const ValueId logits = graph.outputs.front().value;
  return Model(
      {graph,
       {std::vector(channels, 0.F), std::vector(channels, 1.F)},
       {.logits = logits, .class_names = numbered_classes(graph.shape_of(logits).size())}});
}

SessionOptions for_tensors(Precision precision = Precision::fp32) {
  return {.device = std::to_string(test_context().capabilities().info.index),
          .precision = precision,
          .batch = 2,
          .purpose = Purpose::run};
}

/// The largest error of any output, over five images.
double error_of_run(const Graph& graph, Precision precision = Precision::fp32) {
  constexpr int images = 5;
  std::vector<Maps> maps;
  NamedTensors inputs;
  for (const GraphInput& input : graph.inputs) {
    const Maps& own = maps.emplace_back(noise_maps(input.shape, images));
    HostTensor& tensor = inputs[input.name] = {input.dims, std::vector<float>(own.values.size())};
    tensor.shape[0] = images;
    const Tensor held{input.shape, images, Element::f32,
                      input.channels_last ? interleaved : planar};
    own.for_each([&](auto... place) {
      tensor.writable_values<float>()[held.offset_of(place...)] =
          static_cast<float>(own.at(place...));
    });
  }
  const NamedTensors outputs = Session(model_of(graph), for_tensors(precision)).run(inputs);
  const std::vector<Maps> expected = reference::run(graph, maps);
  CHECK(outputs.size() == expected.size());
  double worst = 0;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const HostTensor& output = outputs.at(graph.outputs[index].name);
    const std::span<const float> values = output.values<float>();
    Dims dims = graph.outputs[index].dims;
    dims[0] = images;
    CHECK(output.shape == dims);
    const double error = relative_error(
        {images, expected[index].shape, {values.begin(), values.end()}}, expected[index]);
    if (!(error <= worst) && !std::isnan(worst)) worst = error;
  }
  return worst;
}

Graph two_in_two_out() {
  Sketch sketch({3, 4, 5});
  sketch.graph.inputs.push_back({{6, 4, 5}, {}, "mask", {1, 4, 5, 6}, true});
  const ValueId features = sketch.convolve({.outputs = 6, .window = same_3x3}, relu, 0);
  sketch.graph.output_last("features");
  sketch.combine(Arithmetic::Kind::multiply, features, 1);
  sketch.convolve({.outputs = 2});
  sketch.add(Softmax{});
  return sketch.finished();
}

TEST_CASE("run takes and gives several named tensors, in more than one batch") {
  CHECK(error_of_run(two_in_two_out()) < 1e-5);
  CHECK(error_of_run(two_in_two_out(), Precision::fp16) < 5e-3);
}

TEST_CASE("run names what is wrong with its tensors") {
  Session session(model_of(two_in_two_out()), for_tensors());
  const HostTensor image{{1, 3, 4, 5}, std::vector<float>(60)};
  const std::vector<float> values(120);
  const HostTensor mask{{1, 4, 5, 6}, values};
  CHECK_REFUSED(session.run({{"input", image}}), "'mask' is missing");
  CHECK_REFUSED(session.run({{"image", image}}), "no input 'image'");
  CHECK_REFUSED(session.run({{"input", mask}, {"mask", mask}}),
                "must be [n, 3, 4, 5], not [1, 4, 5, 6]");
  CHECK_REFUSED(session.run({{"input", {{2, 3, 4, 5}, values}}, {"mask", mask}}), "another has 2");
  CHECK_REFUSED(session.run({{"input", {image.shape, values}}, {"mask", mask}}), "has 120 values");
}

TEST_CASE("run computes only what the chosen outputs depend on") {
  Session session(model_of(two_in_two_out()), for_tensors());
  const NamedTensors inputs{{"input", {{1, 3, 4, 5}, std::vector<float>(60, 1)}},
                            {"mask", {{1, 4, 5, 6}, std::vector<float>(120, 1)}}};
  const NamedTensors all = session.run(inputs);
  const std::size_t all_steps = session.steps().size();
  const NamedTensors one = session.run(inputs, {.only = {"features"}});
  REQUIRE(one.size() == 1);
  CHECK(std::ranges::equal(one.at("features").values<float>(), all.at("features").values<float>()));
  CHECK(session.steps().size() < all_steps - 1);
}

TEST_CASE("on a CPU, a filter that is a whole network works on the caller's planes") {
  const Window wide{.size = {2, 3}, .dilation = {2, 1}, .padding = {1, 2, 3, 0}};
  for (const Window& window : {Window{}, wide}) {
    Sketch sketch({3, 3, 531});
    sketch.convolve({.outputs = 4, .window = window}, relu);
    CHECK(error_of_run(sketch.finished()) < 1e-5);
    if (!test_context().capabilities().is_cpu()) continue;
    const auto steps = describe_plan(model_of(sketch.finished()), for_tensors()).steps;
    REQUIRE(steps.size() == 1);
    CHECK(steps.front().algorithm == "cpu_planar");
  }
}

TEST_CASE("a growing concatenation is written in place, unless its parts are uneven") {
  for (const int growth : {16, 5}) {
    Sketch sketch({3, 3, 4});
    ValueId joined = sketch.convolve({.outputs = growth}, relu);
    for (int layer = 0; layer < 3; ++layer) {
      sketch.scale(-1, relu);
      joined = sketch.add(Concat{}, {joined, sketch.convolve({.outputs = growth})});
    }
    sketch.convolve({.outputs = 4});
    CHECK(error_of_run(sketch.finished()) < 1e-5);
    const auto steps = describe_plan(model_of(sketch.finished()), for_tensors()).steps;
    CHECK(std::ranges::count(steps, "concat", &StepInfo::algorithm) == (growth == 16 ? 0 : 3));
  }
}

TEST_CASE("a reshape takes no step if it keeps the channels, even within a concatenation") {
  for (const int channels : {16, 8}) {
    Sketch sketch({3, 3, 4});
    const ValueId map = sketch.convolve({.outputs = 16}, relu);
    const Rearrange flatten{{channels, 1, 192 / channels}, View::whole(192)};
    const ValueId first = sketch.add(flatten);
    sketch.convolve({.outputs = 16, .window = same_3x3}, {}, map);
    sketch.add(Concat{}, {first, sketch.add(flatten)});
    sketch.convolve({.outputs = 4});
    CHECK(error_of_run(sketch.finished()) < 1e-5);
    const auto steps = describe_plan(model_of(sketch.finished()), for_tensors()).steps;
    CHECK(std::ranges::count(steps, "rearrange", &StepInfo::algorithm) == (channels == 16 ? 0 : 2));
  }
}

}  // namespace
}  // namespace cnn::test
