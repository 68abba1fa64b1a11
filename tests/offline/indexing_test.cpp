#include <doctest/doctest.h>

#include <set>

#include "engine/plan/planner.hpp"
#include "offline/indexing_network.hpp"
#include "offline/nvidia.hpp"
#include "support/skip.hpp"

namespace cnn::test {
namespace {

TEST_CASE("the kernels that find and follow places keep all in NVIDIA's registers") {
  if (!can_compile_for_nvidia())
    return skip("compiling for NVIDIA needs clang-15, libclc-15 and ptxas");
  Context context({select_device("").handle, hopper()});
  const Plan plan = Planner(context, indexing_network(), {.precision = Precision::fp16}).plan(1);
  std::set<std::string> seen{"reorder", "rearrange"};
  for (const Step& step : plan.steps) {
    if (!seen.insert(step.algorithm_name()).second) continue;
    Recipe recipe = plan.recipe_of(step);
    const auto repeats = std::ranges::unique(recipe.launches, {}, &Launch::kernel);
    recipe.launches.erase(repeats.begin(), repeats.end());
    const std::string log = compile_for_nvidia(recipe);
    INFO(step.algorithm_name(), "\n", log);
    CHECK(log.find(" 0 bytes stack frame") != std::string::npos);
    CHECK_FALSE(std::regex_search(log, std::regex(R"(error| [1-9]\d* bytes stack frame)")));
  }
  CHECK(seen.size() == 13);
}

}  // namespace
}  // namespace cnn::test
