#include <doctest/doctest.h>

#include <algorithm>

#include "cnn/calibrate.hpp"
#include "cnn/session.hpp"
#include "engine/small_network.hpp"
#include "kernels/harness.hpp"
#include "reference/reference.hpp"
#include "support/refusal.hpp"
#include "support/skip.hpp"

namespace cnn::test {
namespace {

struct SmallJob {
  static constexpr int count = 31;
  Model model{small_network()};
  std::vector<float> pixels = noise_images(model.input_shape(), count);

  Session open(Precision precision = Precision::fp32) const {
    return Session(model, {.device = std::to_string(test_context().capabilities().info.index),
                           .precision = precision,
                           .batch = 8});
  }

  double error_of(const Results& results) const {
    const Maps expected =
        reference::run(model.data().graph,
                       {{count, model.input_shape(), {pixels.begin(), pixels.end()}}})
            .front();
    return relative_error({count, expected.shape, {results.logits.begin(), results.logits.end()}},
                          expected);
  }
};

TEST_CASE_FIXTURE(SmallJob, "a network with a branch and a flattened map matches the reference") {
  CHECK(error_of(open().classify(pixels)) < 1e-4);
  CHECK(error_of(open(Precision::fp16).classify(pixels)) < 5e-3);
  model = calibrate(model, *images_in({{count, 3, 6, 8}, pixels}));
  CHECK(error_of(open(Precision::int8).classify(pixels)) < 5e-2);
}

TEST_CASE_FIXTURE(SmallJob, "an image has the same logits alone, in a batch and after one") {
  for (const Precision precision : {Precision::fp32, Precision::fp16}) {
    Session session = open(precision);
    const Results together = session.classify(pixels);
    const std::size_t size = model.input_shape().size();
    for (int image = 0; image < count; ++image) {
      const Results alone =
          session.classify(std::span<const float>(pixels).subspan(image * size, size));
      CHECK(std::ranges::equal(alone.logits, together.logits_of(image)));
    }
  }
}

TEST_CASE_FIXTURE(SmallJob, "an fp16 overflow names its layer, and leaves no trace") {
  Session session = open(Precision::fp16);
  std::vector<float> large = pixels;
  for (float& pixel : large) pixel *= 30'000;
  CHECK_REFUSED(session.classify(large), "the output of stem passed 65,504");
  large.back() = 70'000;
  CHECK_REFUSED(session.classify(std::span<const float>(large).last(model.input_shape().size())),
                "the input passed 65,504");
  CHECK(error_of(session.classify(pixels)) < 5e-3);
}

TEST_CASE_FIXTURE(SmallJob, "logits that overflow fp32 are an error, not a class") {
  for (float& pixel : pixels) pixel *= 1.7e38F;
  CHECK_REFUSED(open().classify(pixels), "are not finite");
}

TEST_CASE_FIXTURE(SmallJob, "a session that classifies and runs holds its weights once") {
  ModelData data = model.data();
  data.graph.append({.name = "probabilities", .operation = Softmax{}});
  data.graph.outputs = {data.graph.as_output(data.graph.last(), "output")};
  data.graph.outputs.front().dims = {1, 3};
  model = Model(data);
  Session session = open();
  const Results before = session.classify(pixels);
  const std::size_t bytes = session.device_bytes();
  const HostTensor output = session.run({{"input", {{count, 3, 6, 8}, pixels}}}).at("output");
  CHECK(session.device_bytes() < bytes + bytes / 10);
  const auto [label, confidence] = before.predictions.front();
  CHECK(output.values<float>()[label] == doctest::Approx(confidence));
  CHECK(session.classify(pixels).logits == before.logits);
}

TEST_CASE_FIXTURE(SmallJob,
                  "without a batch in its options, run plans for the calls that it gets") {
  Session session(model, {.device = std::to_string(test_context().capabilities().info.index)});
  const HostTensor images{{count, 3, 6, 8}, pixels};
  // A GPU keeps the batch that it has until it has built for another.
  if (session.device().kind != DeviceKind::cpu)
    return skip("only a CPU plans for each batch at once");
  for (const auto& [given, planned] : {std::pair{1, 1}, {3, 4}, {2, 2}, {count, 32}}) {
    session.run({{"input", images.rows(0, given)}});
    CHECK(session.batch() == planned);
  }
}

TEST_CASE_FIXTURE(SmallJob, "no images give no results, and part of one is refused") {
  Session session = open();
  CHECK(session.classify(std::span<const float>{}).predictions.empty());
  CHECK_REFUSED(session.classify(std::span<const float>(pixels).first(7)), "not a whole number");
}

}  // namespace
}  // namespace cnn::test
