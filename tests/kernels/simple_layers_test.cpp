#include <doctest/doctest.h>

#include "kernels/harness.hpp"
#include "support/sample_layer.hpp"

namespace cnn::test {
namespace {

TEST_CASE("pools match the reference") {
  constexpr Window overlapping{.size = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}};
  check_algorithms({{5, 5, 7}, {.operation = Pooling{.window = halving_2x2}}});
  check_algorithms({{5, 5, 12}, {.operation = Pooling{.window = overlapping}}});
  check_algorithms({{17, 6, 5}, {.operation = Pooling{Pooling::Kind::average, overlapping}}},
                   Precision::int8);
}

TEST_CASE("a global pool over an awkward, large map does not drift") {
  constexpr Window whole{.size = {112, 113}};
  Case tried{{3, 112, 113}, {.operation = Pooling{Pooling::Kind::average, whole}}, 2};
  check_algorithms(tried);
  tried.layer.operation = Pooling{Pooling::Kind::max, whole};
  check_algorithms(tried, Precision::fp16);
}

TEST_CASE("arithmetic matches the reference") {
  check_algorithms({{19, 3, 2}, {.operation = Arithmetic{}, .inputs = {0, 0}, .clamp = relu}},
                   Precision::fp16);
  check_algorithms(
      {{5, 3, 2}, {.operation = Arithmetic{Arithmetic::Kind::multiply}, .inputs = {0, 0}}},
      Precision::int8);
}

TEST_CASE("a sum pool, a select and a pick match the reference") {
  const Pooling sums{Pooling::Kind::sum, {.size = {3, 2}, .padding = {1, 0, 1, 1}}};
  check_algorithms({{5, 4, 3}, {.operation = sums}, 3, {-1, 1}}, Precision::int8);
  check_algorithms({{19, 3, 2}, {.operation = Select{}, .inputs = {0, 0, 0}}}, Precision::fp16);
  check_algorithms({{19, 3, 2}, {.operation = Pick{{18, 0, 0, 7, 3}}}});
}

TEST_CASE("a division leaves no NaN in the padding channels") {
  check_algorithms(
      {{3, 2, 2}, {.operation = Arithmetic{Arithmetic::Kind::divide}, .inputs = {0, 0}}});
  check_algorithms({{3, 2, 2}, {.operation = Activation{Activation::Kind::reciprocal}}});
}

TEST_CASE("a scale repeats its parameters, and its input") {
  const Scale scale{{3, 1, 2}, share({1, -2, 3, 0.5, 0, -1}), share({0, 1, -1, 0.25, 2, 0})};
  check_algorithms({{3, 4, 2}, {.operation = scale}}, Precision::int8);
  check_algorithms({{1, 4, 1}, {.operation = scale, .clamp = relu}}, Precision::fp16);
}

TEST_CASE("activations and softmax match the reference") {
  check_algorithms({{18, 2, 3}, {.operation = Activation{Activation::Kind::sigmoid}}, 3, {-4, 4}},
                   Precision::int8);
  check_algorithms({{18, 2, 3}, {.operation = Softmax{.logarithm = true}}}, Precision::fp16);
}

TEST_CASE("joins match the reference, on and off a vector's boundary") {
  check_algorithms({{16, 2, 3}, {.operation = Concat{}, .inputs = {0, 0}}}, Precision::fp16);
  check_algorithms({{21, 2, 3}, {.operation = Concat{}, .inputs = {0, 0}}, 3, {-1, 1}},
                   Precision::int8);
  check_algorithms({{19, 2, 3}, {.operation = Concat{}, .inputs = {0, 0}}}, Precision::fp16);
}

TEST_CASE("padding matches the reference, even where it is wider than the input") {
  check_algorithms({{5, 2, 3}, {.operation = Pad{{2, 1, 0}, {13, 0, 2}, Pad::Mode::constant, 1.5}}},
                   Precision::int8);
  check_algorithms({{5, 2, 3}, {.operation = Pad{{0, 3, 7}, {0, 1, 5}, Pad::Mode::reflect}}});
  check_algorithms({{5, 2, 3}, {.operation = Pad{{7, 3, 1}, {1, 1, 5}, Pad::Mode::wrap}}});
}

TEST_CASE("a transposed, reversed slice matches the reference") {
  const Rearrange rearrange{{4, 1, 10}, {{{4, -1}, {2, 4}, {5, 12}}, 3}};
  check_algorithms({{5, 3, 4}, {.operation = rearrange}}, Precision::int8);
  const Rearrange tokens_in_turn{{57, 1, 1}, {{{3, 1}, {19, 3}}}};
  check_algorithms({{19, 1, 3}, {.operation = tokens_in_turn}});
  const Rearrange shuffle{{18, 3, 4}, {{{9, 12}, {2, 108}, {12, 1}}, 12}};
  check_algorithms({{19, 3, 4}, {.operation = shuffle}});
  Case copied{{19, 3, 4}, {.operation = shuffle}};
  copied.layer.calibrated = copied.input_range;
  check_algorithms(copied, Precision::int8);
}

TEST_CASE("depthwise and grouped convolutions match the reference") {
  const auto grouped = [](Shape input, const Convolution& convolution) {
    return Case{input, sample_layer(convolution, input), 3, {-1, 1.5}};
  };
  const Window strided{.size = {3, 3}, .stride = {2, 2}, .padding = {0, 0, 1, 1}};
  check_algorithms(grouped({19, 7, 22}, {.outputs = 19, .window = strided, .groups = 19}),
                   Precision::int8);
  check_algorithms(
      grouped({5, 4, 6}, {.outputs = 10, .window = same_3x3, .groups = 5, .pooled = true}),
      Precision::fp16);
  check_algorithms(grouped({19, 9, 14}, {.outputs = 19, .window = uneven_window, .groups = 19}),
                   Precision::fp16);
  check_algorithms(grouped({6, 3, 9}, {.outputs = 32, .window = same_3x3, .groups = 2}));
}

}  // namespace
}  // namespace cnn::test
