#include "support/tokens.hpp"
#include "units/modelled.hpp"

namespace cnn::test {
namespace {

Plan attention_on(std::string_view unit, const Case& tried, bool open = false) {
  Task task = task_on(unit_named(unit), tried);
  task.open = open;
  return plan_alone(task, packed_attention());
}

TEST_CASE("packed attention matches the reference with each kind of dot product") {
  Case tried =
      with_zero_point(attending({.tokens = {1, 75}, .heads = 2, .depth = 32, .value_depth = 16}));
  tried.images = 2;
  check_modelled(attention_on("FDOT2", tried, true), 2);
  check_modelled(attention_on("SDOT4", tried), 2);
  const Case windows = with_zero_point(guarded(attending({.tokens = {6, 3}, .window = 3})));
  check_modelled(attention_on("HALVES", windows), 2);
  check_modelled(attention_on("DP4A", windows, true), 2);
}

TEST_CASE("packed attention takes the mean of values whose sum is no half") {
  const Case tried = attending({.tokens = {1, 8}});
  Maps input{1, tried.input};
  std::ranges::fill(std::span(input.values).last(16 * 8), 49152);
  CHECK(output_for(attention_on("HALVES", tried), input) == std::vector<double>(16 * 8, 49152));
}

}  // namespace
}  // namespace cnn::test
