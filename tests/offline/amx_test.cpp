// What is planned for a CPU with AMX compiles to its instructions, on any machine.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "engine/plan/planner.hpp"
#include "kernels/harness.hpp"
#include "support/files.hpp"
#include "support/shell.hpp"
#include "support/skip.hpp"

namespace cnn::test {
namespace {

std::string assembly_for_amx(const std::string& source) {
  const Scratch scratch;
  scratch.write("kernel.cl", source);
  const int status =
      run_shell(fmt::format("cd '{}' && clang-15 -w -O1 -cl-std=CL1.2 -target x86_64-linux-gnu "
                            "-march=sapphirerapids -S kernel.cl >log 2>&1",
                            scratch.folder().string()));
  REQUIRE_MESSAGE(status == 0, read_file(scratch / "log"));
  return read_file(scratch / "kernel.s");
}

TEST_CASE("bf16 and int8 take AMX where there is any, and fp32 does not") {
  if (run_shell("which clang-15 >/dev/null") != 0) return skip("compiling for AMX needs clang-15");
  const Capabilities xeon{.info = {.kind = DeviceKind::cpu, .compute_units = 16},
                          .vector_width = 16,
                          .local_bytes = 2 << 20,
                          .instructions = {Instructions::portable, Instructions::amx}};
  const Case layer = with_residual(convolving({64, 14, 14}, {.outputs = 64, .window = same_3x3}));
  const auto recipe_in = [&](Precision precision) {
    const Task task = task_of(layer, xeon, precision);
    const Choice choice = rule_of_thumb(task);
    const Plan plan = lay_out_alone(task, choice);
    return plan.recipe_of(plan.steps.back());
  };
  CHECK(assembly_for_amx(recipe_in(Precision::bf16).source.text()).find("tdpbf16ps") !=
        std::string::npos);
  CHECK(assembly_for_amx(recipe_in(Precision::int8).source.text()).find("tdpbusd") !=
        std::string::npos);
  CHECK(recipe_in(Precision::fp32).instructions == Instructions::portable);
}

}  // namespace
}  // namespace cnn::test
