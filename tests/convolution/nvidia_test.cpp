#include <doctest/doctest.h>

#include "api/convolution_planning.hpp"
#include "offline/nvidia.hpp"
#include "support/skip.hpp"

namespace cnn::test {
namespace {

TEST_CASE("the tensor-core kernels compile with the exact scaling of uint8") {
  if (!can_compile_for_nvidia())
    return skip("compiling for NVIDIA needs clang-15, libclc-15 and ptxas");
  const conv::Problem problem{.batch = 256,
                              .input = {128, 8, 8},
                              .outputs = 128,
                              .window = same_3x3,
                              .type = conv::Type::uint8};
  Context context({select_device("").handle, hopper()});
  const conv::Planning planning(context, problem, {});
  const Task task = tasks_of(planning.graph(), hopper(), Precision::int8, 256, false).front();
  for (const char* name : {"nvidia_gemm", "nvidia_mma", "nvidia_wgmma"}) {
    const FixedPointConvolution exact(*find_algorithm(name), 131,
                                      {std::vector<std::int32_t>(128), 0, 1 << 30, 40, 7});
    REQUIRE(exact.obstacle(task).empty());
    const Plan plan = lay_out_alone(task, {&exact, exact.guess(task)});
    const Recipe recipe = plan.recipe_of(plan.steps.back());
    for (const Launch& launch : {recipe.launches.front(), recipe.launches.back()}) {
      const std::string log =
          compile_for_nvidia({.source = launch.source.empty() ? recipe.source : launch.source,
                              .instructions = recipe.instructions,
                              .launches = {launch}});
      INFO(name, ": ", log);
      CHECK(log.find("Function properties for " + launch.kernel) != std::string::npos);
      CHECK(log.find("error") == std::string::npos);
    }
  }
}

}  // namespace
}  // namespace cnn::test
