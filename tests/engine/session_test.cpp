#include <doctest/doctest.h>

#include <algorithm>

#include "api/images_in_memory.hpp"
#include "cnn/calibrate.hpp"
#include "cnn/session.hpp"
#include "engine/small_network.hpp"
#include "kernels/harness.hpp"
#include "reference/reference.hpp"
#include "support/refusal.hpp"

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
  model = calibrate(model, ImagesInMemory<float>(pixels, model.input_shape()));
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

TEST_CASE_FIXTURE(SmallJob, "no images give no results, and part of one is refused") {
  Session session = open();
  CHECK(session.classify(std::span<const float>{}).predictions.empty());
  CHECK_REFUSED(session.classify(std::span<const float>(pixels).first(7)), "not a whole number");
}

}  // namespace
}  // namespace cnn::test
