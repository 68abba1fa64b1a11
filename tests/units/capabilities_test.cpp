#include <random>

#include "device/gpu_arithmetic.hpp"
#include "support/refusal.hpp"
#include "units/modelled.hpp"

namespace cnn::test {
namespace {

TEST_CASE("a GPU's instructions follow from what its driver reports") {
  using enum Instructions;
  using Found = std::set<Instructions>;
  constexpr cl_device_fp_config sound = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
  const auto amd = [](const char* name, int wave) {
    return instructions_in({name, {}, sound, wave});
  };
  CHECK(amd("gfx900:xnack-", 64) == Found{halves});
  CHECK(amd("gfx1010", 32) == Found{halves});
  CHECK(amd("gfx1030", 32) == Found{halves, amd_half_dots, amd_signed_dots});
  CHECK(amd("gfx1103", 32) == Found{halves, amd_half_dots, amd_mixed_dots, rdna3_wmma});
  CHECK(amd("gfx1100", 64) == Found{halves, amd_half_dots, amd_mixed_dots});
  CHECK(amd("gfx1201", 32) == Found{halves, amd_half_dots, amd_mixed_dots, rdna4_wmma});

  DriverReport intel{"Arc",
                     {"cl_khr_integer_dot_product", "cl_intel_subgroup_matrix_multiply_accumulate"},
                     sound,
                     8};
  CHECK(instructions_in(intel) == Found{halves, byte_dots, xmx_8});
  intel.sub_group_size = 16;
  intel.halves = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
  CHECK(instructions_in(intel) == Found{byte_dots, xmx_16});

  const auto nvidia = [](int generation) {
    return instructions_in({.nvidia_generation = generation});
  };
  CHECK(nvidia(52).empty());
  CHECK(nvidia(70) == Found{halves, dp4a});
  CHECK(nvidia(75) == Found{halves, dp4a, turing_mma});
  CHECK(nvidia(90).contains(wgmma));
  CHECK(nvidia(120) == Found{halves, dp4a, turing_mma, mma_sync});
}

TEST_CASE("the development switch withholds capabilities, and grants none") {
  using enum Instructions;
  Capabilities device = gpu_with({halves, turing_mma, mma_sync});
  device.has_many_registers = true;
  CHECK_REFUSED(keep_only("half", device), "takes a list of");
  keep_only("dots,matrix", device);
  CHECK(device.instructions == std::set{portable, turing_mma});
  CHECK(!device.has_many_registers);
  CHECK(device.info.name == "modelled (with only dots,matrix)");
}

TEST_CASE("every unit has a valid guess for any layer, even on the least device") {
  std::mt19937 generator;
  const auto among = [&](std::initializer_list<int> values) {
    return std::data(values)[generator() % values.size()];
  };
  for (const MatrixUnit& unit : matrix_units()) {
    const Algorithm& algorithm = algorithm_of(unit);
    for (int draw = 0; draw < 60; ++draw) {
      Capabilities device = gpu_with({unit.instructions});
      device.largest_work_group = among({64, 128, 1024});
      device.local_bytes = among({16, 32, 64}) << 10;
      device.info.sub_group_size = among({8, 32});
      device.info.compute_units = among({1, 40, 512});
      const int side = among({2, 14, 200});
      const int groups = among({1, 1, 4});
      const Convolution convolution{.outputs = groups * among({1, 16, 40, 128}),
                                    .window = among({0, 1}) == 1 ? same_3x3 : Window{},
                                    .groups = groups,
                                    .pooled = among({0, 1}) == 1};
      const Task task = task_of(convolving({groups * among({3, 64}), side, side}, convolution),
                                device, precision_of(unit));
      INFO(unit.name, ", draw ", draw);
      CHECK(algorithm.accepts(task, algorithm.guess(task)));
    }
  }
}

}  // namespace
}  // namespace cnn::test
