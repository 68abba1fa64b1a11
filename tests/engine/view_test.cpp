#include "graph/view.hpp"

#include <doctest/doctest.h>

#include <random>

namespace cnn::test {
namespace {

int steps_of(const View& view) {
  int steps = 1;
  for (const View::Axis& axis : view.axes) steps *= axis.size;
  return steps;
}

TEST_CASE("a view after another visits what the two do in turn, or there is none") {
  std::mt19937 generator;
  const auto below = [&](int limit) { return static_cast<int>(generator() % limit); };
  int composed = 0;
  for (int round = 0; round < 20000; ++round) {
    View inner{.offset = 100};
    View outer{.offset = below(4)};
    for (int loop = below(3); loop >= 0; --loop)
      inner.axes.push_back({1 + below(6), below(12) - 2});
    for (int loop = below(3); loop >= 0; --loop) outer.axes.push_back({1 + below(4), below(7)});
    if (outer.index_at(steps_of(outer) - 1) >= steps_of(inner)) continue;
    const std::optional<View> both = outer.after(inner);
    if (!both) continue;
    ++composed;
    REQUIRE(steps_of(*both) == steps_of(outer));
    for (int step = 0; step < steps_of(outer); ++step)
      REQUIRE(both->index_at(step) == inner.index_at(outer.index_at(step)));
  }
  CHECK(composed > 2000);
}

}  // namespace
}  // namespace cnn::test
