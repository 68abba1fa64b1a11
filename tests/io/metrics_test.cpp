#include "cnn/metrics.hpp"

#include <cmath>

#include "support/refusal.hpp"

namespace cnn::test {
namespace {

const Results four_images{.predictions = {{0, 0.5F}, {0, 0.6F}, {1, 0.7F}, {0, 0.9F}},
                          .classes = 3,
                          .logits = {2, 1, 0, /**/ 2, 1, 0, /**/ 0, 2, 1, /**/ 3, 0, 0}};

TEST_CASE("metrics count classes, confusions and top-k, with ties going to the lowest class") {
  const Metrics metrics = evaluate(four_images, std::vector{0, 1, 1, 2}, 2);
  CHECK(metrics.accuracy() == 0.5);
  CHECK(metrics.top_k_accuracy() == 0.75);
  CHECK(metrics.classes[0].precision() == 1.0 / 3);
  CHECK(metrics.classes[1].recall() == 0.5);
  CHECK_FALSE(metrics.classes[2].precision());
  CHECK(metrics.confused(2, 0) == 1);
  CHECK(metrics.confused(0, 2) == 0);
  CHECK(metrics.mistakes == std::vector<std::size_t>{3, 1});
  CHECK_REFUSED(evaluate(four_images, std::vector{0, 1, 3, 2}), "label 2");
  CHECK_REFUSED(evaluate(four_images, std::vector{0}), "4 predictions for 1 labels");
}

TEST_CASE("top classes come best first, with their probabilities") {
  const std::vector<Prediction> top = top_classes(four_images, 2, 9);
  REQUIRE(top.size() == 3);
  CHECK(top[1].label == 2);
  CHECK(top[1].confidence == doctest::Approx(0.7 / std::exp(1)));
}

}  // namespace
}  // namespace cnn::test
