#include <doctest/doctest.h>

#include "support/tokens.hpp"

namespace cnn::test {
namespace {

/// On a CPU, also as a GPU would run it: in row groups, with barriers and narrow vectors.
void check_both_forms(const Case& tried, Precision precision = Precision::fp32) {
  check_algorithms(tried, precision);
  Capabilities device = test_context().capabilities();
  if (!device.is_cpu()) return;
  device.info.kind = DeviceKind::gpu;
  device.instructions = {Instructions::portable};
  const Task task = task_of(tried, device, precision);
  check_choice(task, rule_of_thumb(task), tried.images);
}

TEST_CASE("layer norm matches the reference") {
  check_both_forms(normalising({91, 2, 3}), Precision::fp16);
}

TEST_CASE("layer norm and attention match the reference in every precision") {
  for (const Precision precision : {Precision::fp32, Precision::bf16, Precision::int8}) {
    check_algorithms(with_zero_point(normalising({37, 3, 5})), precision);
    check_algorithms(attending({.tokens = {7, 14}, .window = 7, .heads = 2, .value_depth = 48}),
                     precision);
  }
}

TEST_CASE("attention matches the reference where an awkward head is cut into jobs") {
  Case tried = attending({.tokens = {1, 131}, .depth = 32});
  tried.images = 2;
  check_algorithms(tried, Precision::fp16);
}

TEST_CASE("softmax matches the reference on an awkward row, too long for registers") {
  check_both_forms({{4200, 1, 1}, {.operation = Softmax{}}, 1});
}

TEST_CASE("reductions match the reference") {
  using enum Reduction::Kind;
  check_both_forms({{37, 1, 3}, {.operation = Reduction{last_max}}}, Precision::fp16);
  check_algorithms({{21, 1, 3}, {.operation = Reduction{log_sum_exp}}});
  check_algorithms({{5, 1, 3}, {.operation = Reduction{product}}, 3, {-1, 1}}, Precision::int8);
}

TEST_CASE("a sum over an awkward million channels does not drift") {
  // In int8 the inputs are all positive.
  Task task = task_of({{1'000'003, 1, 1}, {.operation = Reduction{}}, 1},
                      test_context().capabilities(), Precision::int8);
  task.output = {task.output.shape, task.batch()};
  check_choice(task, rule_of_thumb(task), 1);
}

TEST_CASE("group norm and local response norm match the reference") {
  const GroupNorm groups{3, 1e-5F, noise_parameters(21, 2), noise_parameters(21)};
  check_both_forms({{21, 5, 7}, {.operation = groups}, 2}, Precision::fp16);
  check_algorithms({{19, 1, 2}, {.operation = LocalResponseNorm{4, 2}}});
}

TEST_CASE("attention matches the reference, over a whole map and in windows") {
  check_algorithms(attending({.tokens = {1, 19}, .heads = 2, .depth = 3, .value_depth = 5}),
                   Precision::fp16);
  check_both_forms(attending({.tokens = {3, 6}, .window = 3, .heads = 2, .depth = 4}));
  check_algorithms(attending({.tokens = {3, 6}, .window = 3}));
}

TEST_CASE("a guard clears the weights of a query that sees no key") {
  check_both_forms(guarded(attending({.tokens = {3, 6}, .window = 3})));
}

TEST_CASE("divisions and roots match the reference as a GPU refines them") {
  check_both_forms(
      {{5, 1, 3}, {.operation = Arithmetic{Arithmetic::Kind::divide}, .inputs = {0, 0}}});
  check_both_forms({{5, 1, 3}, {.operation = Reduction{Reduction::Kind::length}}});
}

TEST_CASE("attention with a bias that other layers make matches the reference") {
  check_graph(attention_with_terms({2, 3}, 4), Precision::fp32, 2);
}

TEST_CASE("products, resampling and joins of pixels match the reference") {
  check_algorithms({{11, 2, 11}, {.operation = MatrixProduct{}, .inputs = {0, 0}}});
  const Resample resample{{2, {-1, 0, 2}}, {3, {-2, 1}}, noise_parameters(12)};
  check_algorithms({{5, 3, 2}, {.operation = resample}}, Precision::int8);
  check_algorithms({{5, 3, 2}, {.operation = Adjoin{true}, .inputs = {0, 0}}});
}

TEST_CASE("a slice of whole vectors matches the reference") {
  check_algorithms(
      {{40, 2, 3}, {.operation = Rearrange{{19, 3, 2}, {{{19, 6}, {3, 1}, {2, 3}}, 96}}}});
  check_algorithms(
      {{40, 2, 3}, {.operation = Rearrange{{16, 3, 2}, {{{16, 6}, {3, -1}, {2, 3}}, 20}}}},
      Precision::fp16);
}

}  // namespace
}  // namespace cnn::test
