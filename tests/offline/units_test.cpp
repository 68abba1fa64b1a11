// The real instruction of each matrix unit and dot product compiles, in the tiled kernel at its
// guess. CNN_CIFAR_OFFLINE_ALL takes every sample layer that suits, and not one of each kernel.

#include <doctest/doctest.h>

#include "core/parallel.hpp"
#include "engine/check/sample_layers.hpp"
#include "offline/amd_intel.hpp"
#include "offline/nvidia.hpp"

namespace cnn::test {
namespace {

struct UnitProgram {
  std::string name;
  Recipe recipe;
  std::string log;
};

/// Compiles, side by side, what uses `instructions` for those samples.
std::vector<UnitProgram> compiled_with(Instructions instructions, std::string_view target,
                                       std::initializer_list<std::string_view> samples) {
  const Capabilities device{
      .info = {.kind = DeviceKind::gpu,
               .compute_units = 32,
               .sub_group_size = target == "nvidia" || target.starts_with("gfx") ? 32 : 8},
      .largest_work_group = 256,
      .local_bytes = 48 << 10,
      .has_fma = true,
      .instructions = {Instructions::portable, instructions}};
  const bool takes_all = std::getenv("CNN_CIFAR_OFFLINE_ALL") != nullptr;
  std::vector<UnitProgram> programs;
  for (const SampleLayer& sample : sample_layers()) {
    if (takes_all ? sample.name == "depthwise" : std::ranges::count(samples, sample.name) == 0)
      continue;
    for (const Precision precision : {Precision::fp16, Precision::int8}) {
      for (const Plan& plan : sample.plans(device, precision, 32)) {
        const Step& step = plan.steps.back();
        const Recipe recipe = plan.recipe_of(step);
        if (recipe.instructions != instructions || step.algorithm_name().starts_with("nvidia"))
          continue;
        programs.push_back(
            {fmt::format("{} in {} with {} for {}: {}", sample.name, to_string(precision),
                         to_string(instructions), target, to_string(step.choice.settings)),
             recipe});
      }
    }
  }
  REQUIRE(!programs.empty());
  parallel_for(programs.size(), [&](std::size_t index) {
    UnitProgram& program = programs[index];
    program.log = target == "nvidia" ? compile_for_nvidia(program.recipe)
                                     : compile_for_gpu(target, program.recipe.source.text());
  });
  return programs;
}

/// The assembly must hold `mnemonic`.
void check_unit(Instructions instructions, std::string_view target, std::string_view mnemonic,
                std::initializer_list<std::string_view> samples = {"3x3"}) {
  for (const UnitProgram& program : compiled_with(instructions, target, samples)) {
    INFO(program.name);
    CHECK(complaints_in(program.log) == "");
    const bool has_instruction = program.log.find(mnemonic) != std::string::npos;
    CHECK(has_instruction);
  }
}

TEST_CASE("AMD's dot products and matrix units compile without spills") {
  if (!can_compile_for_amd()) return;
  using enum Instructions;
  check_unit(halves, "gfx1030", "v_pk_fma_f16");
  check_unit(amd_half_dots, "gfx1030", "v_dot2", {"3x3", "attention"});
  check_unit(amd_signed_dots, "gfx1030", "v_dot4", {"3x3", "attention"});
  check_unit(amd_mixed_dots, "gfx1100", "v_dot4_i32_iu8");
  check_unit(rdna3_wmma, "gfx1100", "v_wmma");
  check_unit(rdna4_wmma, "gfx1201", "v_wmma", {"3x3", "product"});
}

TEST_CASE("Intel's dot products and matrix units compile without spills") {
  if (!can_compile_for_intel()) return;
  using enum Instructions;
  check_unit(halves, "dg2-g10", ":hf");
  check_unit(byte_dots, "dg2-g10", "dp4a");
  check_unit(xmx_8, "dg2-g10", "dpas");
  check_unit(xmx_16, "pvc", "dpas");
}

TEST_CASE("NVIDIA's dot products and matrix units compile, and spill next to nothing") {
  if (!can_compile_for_nvidia())
    return skip("compiling for NVIDIA needs clang-15, libclc-15 and ptxas");
  using enum Instructions;
  for (const Instructions instructions : {halves, dp4a, turing_mma, mma_sync}) {
    for (const UnitProgram& program : compiled_with(instructions, "nvidia", {"3x3"})) {
      INFO(program.name, "\n", program.log);
      std::smatch frame;
      REQUIRE(std::regex_search(
          program.log, frame,
          std::regex(R"(for (?:convolve|packed_attention)\s+(\d+) bytes stack frame)")));
      CHECK(std::stoi(frame[1]) <= 32);
    }
  }
}

}  // namespace
}  // namespace cnn::test
