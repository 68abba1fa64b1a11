// What is planned for an Arm CPU keeps its sums in NEON's registers, and its chains have barriers.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <regex>
#include <sstream>

#include "core/parallel.hpp"
#include "engine/plan/planner.hpp"
#include "kernels/harness.hpp"
#include "support/files.hpp"
#include "support/shell.hpp"
#include "support/skip.hpp"

namespace cnn::test {
namespace {

/// What a driver would do: make kernels plain functions, and inline the inner loops' built-ins.
constexpr std::string_view neon_builtins = R"(
#define kernel
#define reqd_work_group_size(x, y, z)
#define vec_type_hint(type)
#define fma(a, b, c) ((a) * (b) + (c))
#define convert_int4(values) __builtin_convertvector(values, int4)
#define convert_uint4(values) __builtin_convertvector(values, uint4)
#define convert_float4(values) __builtin_convertvector(values, float4)
)";

std::string assembly_for_arm(const std::string& source) {
  const Scratch scratch;
  scratch.write("kernel.cl", std::string(neon_builtins) + source);
  run_shell(
      fmt::format("cd '{}' && clang-15 -w -O2 -cl-std=CL1.2 -target aarch64-linux-gnu "
                  "-mcpu=neoverse-n1 -S kernel.cl >log 2>&1",
                  scratch.folder().string()));
  return read_file(scratch / "kernel.s") + read_file(scratch / "log");
}

struct NeonLoop {
  int lines = 1;
  int products = 0;
  int spills = 0;  ///< Of vectors, out or back in, and calls, which keep only halves of a few.
};

/// The innermost loop whose share of vector products is the largest, which is the tile's.
NeonLoop neon_tile_loop(const std::string& assembly) {
  const std::regex product(R"(^\s+(fmla|mla|[su]mlal2?)\s+v)");
  const std::regex spill(R"(^\s+(\w+\s+[qds]\d+,.*(Spill|Reload)|bl\s))");
  const auto has = [](const std::string& line, const std::regex& start) {
    return std::regex_search(line, start, std::regex_constants::match_continuous) ? 1 : 0;
  };
  NeonLoop densest;
  NeonLoop loop;
  bool is_inside = false;
  std::istringstream lines(assembly);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(".LBB") || line.starts_with("// %bb")) {
      if (loop.products * densest.lines > densest.products * loop.lines) densest = loop;
      loop = {};
      is_inside = false;
    }
    is_inside |= line.find("This Inner Loop Header") != std::string::npos;
    if (!is_inside) continue;
    ++loop.lines;
    loop.products += has(line, product);
    loop.spills += has(line, spill);
  }
  return densest;
}

std::string source_for_arm(const Case& layer, Precision precision, std::string_view name) {
  const Capabilities arm{.info = {.kind = DeviceKind::cpu, .compute_units = 4},
                         .vector_width = 4,
                         .local_bytes = 1 << 20,
                         .has_fma = true,
                         .builtin_prefetch = true,
                         .groups_may_wait = true};
  const Task task = task_of(layer, arm, precision);
  const Algorithm* algorithm = find_algorithm(name);
  REQUIRE(algorithm->obstacle(task).empty());
  const Plan plan = lay_out_alone(task, {algorithm, algorithm->guess(task)});
  return plan.recipe_of(plan.steps.back()).source.text();
}

TEST_CASE("on Arm, the CPU's tiles spill nothing, and a chain's jobs are fenced") {
  if (run_shell("which clang-15 >/dev/null") != 0) return skip("compiling for Arm needs clang-15");
  const Case square = convolving({64, 28, 28}, {.outputs = 64, .window = same_3x3});
  const Case pointwise = with_residual(convolving({64, 28, 28}, {.outputs = 64}));
  const Case narrow = convolving({64, 28, 28}, {.outputs = 24});
  const Case depthwise =
      convolving({64, 28, 28}, {.outputs = 64, .window = same_3x3, .groups = 64});
  const std::vector<std::tuple<std::string_view, Precision, Case>> layers{
      {"cpu_direct", Precision::fp32, pointwise},   {"cpu_direct", Precision::fp32, narrow},
      {"cpu_direct", Precision::bf16, square},      {"cpu_direct", Precision::int8, square},
      {"cpu_gemm", Precision::fp32, square},        {"cpu_gemm", Precision::int8, square},
      {"cpu_winograd", Precision::fp32, square},    {"cpu_winograd", Precision::int8, square},
      {"cpu_depthwise", Precision::fp32, depthwise}};
  std::vector<std::string> code;
  code.reserve(layers.size());
  for (const auto& [name, precision, layer] : layers)
    code.push_back(source_for_arm(layer, precision, name));
  parallel_for(code.size(),
               [&](std::size_t index) { code[index] = assembly_for_arm(code[index]); });

  for (std::size_t index = 0; const auto& [name, precision, layer] : layers) {
    const std::string label = fmt::format("{} in {}", name, to_string(precision));
    CAPTURE(label);
    const std::string& assembly = code[index++];
    const NeonLoop loop = neon_tile_loop(assembly);
    CHECK(loop.products >= 16);
    CHECK(loop.spills == 0);
    CHECK(assembly.find("dmb\tishld") != std::string::npos);
    CHECK(assembly.find("dmb\tish\n") != std::string::npos);
  }
}

}  // namespace
}  // namespace cnn::test
