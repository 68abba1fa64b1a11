#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "cnn/calibrate.hpp"
#include "engine/small_network.hpp"
#include "io/model/description.hpp"
#include "kernels/harness.hpp"
#include "reference/reference.hpp"
#include "support/graphs.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

constexpr ValueId wide_layer = 4;  // Of small_network(). The pool after it is fused with it.
constexpr ValueId pooled_layer = 5;

/// small_network() with one channel of `wide` a thousand times as large, which the dense layer
/// undoes. So its results are the same, and one range cannot serve that value.
ModelData with_unequal_channels() {
  constexpr float factor = 1000;
  const auto scale_first = [](Parameters& values, std::size_t count, std::size_t every, float by) {
    std::vector<float> scaled = *values;
    for (std::size_t index = 0; index < scaled.size(); ++index)
      scaled[index] *= index % every < count ? by : 1;
    values = share(std::move(scaled));
  };
  ModelData data = small_network();
  auto& wide = std::get<Convolution>(data.graph.layer_of(wide_layer).operation);
  scale_first(wide.weights, wide.weights->size() / wide.outputs, wide.weights->size(), factor);
  scale_first(wide.bias, 1, wide.outputs, factor);
  const Shape map = data.graph.shape_of(pooled_layer);
  scale_first(std::get<Dense>(data.graph.layers.back().operation).weights, map.pixels(), map.size(),
              1 / factor);
  return data;
}

struct CalibrationJob {
  static constexpr int count = 32;
  Shape shape = small_network().image_shape();
  std::vector<float> pixels = noise_images(shape, 2 * count);
  std::span<float> seen = std::span(pixels).first(pixels.size() / 2);
  std::span<const float> unseen = std::span(pixels).last(pixels.size() / 2);
  SessionOptions options{.device = std::to_string(test_context().capabilities().info.index),
                         .precision = Precision::int8};

  Model calibrated(const ModelData& data, Int8Layers layers = Int8Layers::harmless) const {
    const auto images = static_cast<int>(seen.size() / shape.size());
    return calibrate(
        Model(data),
        *images_in(HostTensor::view({images, shape.channels, shape.height, shape.width}, seen)),
        options, layers);
  }

  /// Of the integer kernels, on images that the calibration has not seen.
  double error_in_int8(const Model& model) const {
    const Maps expected =
        reference::run(model.data().graph, {{count, shape, {unseen.begin(), unseen.end()}}})
            .front();
    const std::vector<float> logits = Session(model, options).classify(unseen).logits;
    return relative_error({count, expected.shape, {logits.begin(), logits.end()}}, expected);
  }
};

TEST_CASE_FIXTURE(CalibrationJob, "calibration leaves a sound network wholly in int8") {
  const CalibrationReport report = calibrated(small_network()).calibration().value();
  CHECK(report.layers == 4);
  CHECK(report.float_layers == 0);
  CHECK(report.images == count);
  CHECK(report.error > 0.001);
  CHECK(report.error < 0.05);
  CHECK(report.clear_images > 0);
  CHECK(report.clear_same_class == report.clear_images);
}

TEST_CASE_FIXTURE(CalibrationJob, "calibration lets no odd image or value set a range") {
  const Model clean = calibrated(small_network());
  SUBCASE("an image") {
    for (float& pixel : seen.first(shape.size())) pixel *= 1000;
  }
  SUBCASE("a value") { seen[seen.size() / 2] = -1e6; }
  const Model model = calibrated(small_network());
  CHECK(model.calibration().value().float_layers == 0);
  CHECK(model.calibration().value().images == count - 1);
  for (const ValueId value : {0, pooled_layer}) {
    const Range range = model.data().graph.calibrated(value).value();
    const Range wanted = clean.data().graph.calibrated(value).value();
    CHECK(range.high - range.low == doctest::Approx(wanted.high - wanted.low).epsilon(0.2));
  }
}

TEST_CASE_FIXTURE(CalibrationJob, "calibration keeps in floats the one value that int8 ruins") {
  const Model model = calibrated(with_unequal_channels());
  CHECK(model.calibration().value().float_layers == 1);
  CHECK(error_in_int8(model) < 0.05);

  const ModelData stored = parse_description(describe(model.data()));
  CHECK(stored.graph.calibrated(pooled_layer) == in_floats);
  CHECK(stored.calibration == model.calibration());
}

TEST_CASE_FIXTURE(CalibrationJob, "calibration of all layers reports the harm that it does") {
  const Model model = calibrated(with_unequal_channels(), Int8Layers::all);
  CHECK(model.calibration().value().float_layers == 0);
  CHECK(model.calibration().value().error > 0.2);
  CHECK(error_in_int8(model) > 0.2);
}

TEST_CASE_FIXTURE(CalibrationJob, "calibration does not let a map's large channel hide the rest") {
  ModelData data = with_unequal_channels();
  data.graph.layers.back() = {"copy", Pad{.before = {0, 1, 0}}, {pooled_layer}, {}, {24, 4, 4}};
  data.graph.outputs.clear();
  data.graph.output_last();
  data.classifier.obstacle.emplace("it gives a map");
  const Model model = calibrated(data);
  CHECK(model.data().graph.calibrated(pooled_layer) == in_floats);
  CHECK(model.calibration().value().float_layers == 1);
  CHECK(model.calibration().value().same_class == 0);
}

TEST_CASE_FIXTURE(CalibrationJob, "calibration refuses an image that is not finite") {
  seen[shape.size()] = std::nanf("");
  CHECK_REFUSED(calibrated(small_network()), "image 1");
}

TEST_CASE("every algorithm reads and writes the floats that calibration leaves among int8") {
  Sketch sketch({16, 6, 6});
  sketch.convolve({.outputs = 16, .window = same_3x3}, relu);
  sketch.convolve({.outputs = 16, .window = same_3x3});
  sketch.combine(Arithmetic::Kind::add, sketch.graph.last(), 0, relu);
  sketch.graph.calibrated(0) = sketch.graph.calibrated(sketch.graph.last()) = in_floats;
  check_graph(sketch.graph, Precision::int8);
}

}  // namespace
}  // namespace cnn::test
