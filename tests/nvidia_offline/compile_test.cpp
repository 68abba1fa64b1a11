#include <doctest/doctest.h>
#include <fmt/core.h>

#include <regex>

#include "cnn/model.hpp"
#include "core/parallel.hpp"
#include "device/vendors.hpp"
#include "engine/plan/planner.hpp"
#include "graph/model_data.hpp"
#include "support/files.hpp"
#include "support/shell.hpp"
#include "support/skip.hpp"
#include "support/tokens.hpp"

// Without a GPU, clang and ptxas still tell whether the NVIDIA kernels are valid and spill nothing.
namespace cnn::test {
namespace {

constexpr std::string_view builtins = "/usr/lib/clc/nvptx64--nvidiacl.bc";

bool succeeds(const std::string& command) { return run_shell(command) == 0; }

bool has_compilers() {
  return succeeds(
      fmt::format("(which clang-15 && which ptxas && ls {}) >/dev/null 2>&1", builtins));
}

Capabilities hopper() {
  return {.info = {.name = "Hopper", .kind = DeviceKind::gpu, .compute_units = 132},
          .largest_work_group = 1024,
          .local_bytes = 48 << 10,
          .instructions = {Instructions::portable, Instructions::mma_sync, Instructions::wgmma}};
}

/// What the tools say about a recipe's kernel.
std::string compile(const Recipe& recipe) {
  const Scratch scratch;
  const auto run = [&](const std::string& command) {
    return succeeds(fmt::format("cd '{}' && {} >>log 2>&1", scratch.folder().string(), command));
  };
  scratch.write("kernel.cl", recipe.source);
  if (run(fmt::format("clang-15 -O3 -w -cl-std=CL1.2 -target nvptx64-nvidia-nvcl -march=sm_86 -S "
                      "-Xclang -mlink-builtin-bitcode -Xclang {} kernel.cl -o kernel.ptx",
                      builtins))) {
    const bool hopper_only = recipe.instructions == Instructions::wgmma;
    std::string ptx = read_file(scratch / "kernel.ptx");
    ptx = std::regex_replace(
        ptx, std::regex(R"(\.version .*\n\.target \w+)"),
        hopper_only ? ".version 8.4\n.target sm_90" : ".version 8.4\n.target sm_80");
    // Unlike the driver, clang leaves the work-group size out.
    ptx.insert(ptx.find("\n{", ptx.find(".entry")),
               fmt::format("\n.reqntid {}", recipe.launches[0].group_size));
    scratch.write("kernel.ptx", follow_ptx_marks(ptx));
    run(fmt::format("ptxas -v -arch={} kernel.ptx", hopper_only ? "sm_90a" : "sm_80"));
  }
  return read_file(scratch / "log");
}

TEST_CASE("the tensor-core kernels of VGG-16 compile without spills") {
  if (!has_compilers()) return skip("compiling for NVIDIA needs clang-15, libclc-15 and ptxas");
  Context context({select_device("").handle, hopper()});
  const Graph vgg = Model::bundled().data().graph;
  std::vector<std::pair<std::string, Recipe>> kernels;
  const auto add = [&](const Graph& graph, Precision precision, int batch,
                       std::initializer_list<int> steps) {
    const Plan plan = Planner(context, graph, {.precision = precision}).plan(batch);
    for (const int index : steps) {
      const Step& step = plan.steps.at(index);
      kernels.emplace_back(fmt::format("{} {} {} {}", to_string(precision), step.name(),
                                       step.algorithm_name(), to_string(step.choice.settings)),
                           plan.recipe_of(step));
    }
  };
  add(vgg, Precision::fp16, 4224, {0, 1, 2, 8, 12});
  add(vgg, Precision::fp16, 30, {0});
  add(vgg, Precision::int8, 4224, {0, 6});
  add(vgg, Precision::tf32, 4224, {0, 7});
  add(vgg, Precision::bf16, 4224, {0, 13});

  std::vector<std::string> logs(kernels.size());
  parallel_for(kernels.size(),
               [&](std::size_t index) { logs[index] = compile(kernels[index].second); });
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    INFO(kernels[index].first, "\n", logs[index]);
    CHECK(kernels[index].second.instructions >= Instructions::mma_sync);
    CHECK(logs[index].find(" 0 bytes stack frame, 0 bytes spill stores") != std::string::npos);
    CHECK(logs[index].find("error") == std::string::npos);
    CHECK(logs[index].find("Performance Loss") == std::string::npos);
  }
}

TEST_CASE("attention and layer norm compile without spills") {
  if (!has_compilers()) return skip("compiling for NVIDIA needs clang-15, libclc-15 and ptxas");
  const std::vector<std::pair<Case, Precision>> cases{
      {attending({.tokens = {1, 197}, .heads = 12, .depth = 64}), Precision::fp16},
      {attending({.tokens = {14, 14}, .window = 7, .heads = 3, .depth = 32}), Precision::bf16},
      {normalising({768, 1, 197}), Precision::fp16}};
  for (const auto& [tried, precision] : cases) {
    const Task task = task_of(tried, hopper(), precision);
    const Choice choice = rule_of_thumb(task);
    const Recipe recipe = choice.algorithm->prepare(task, choice.settings);
    const std::string log = compile(recipe);
    INFO(choice.algorithm->name(), "\n", log);
    CHECK(recipe.instructions == Instructions::mma_sync);
    CHECK(log.find(" 0 bytes stack frame, 0 bytes spill stores") != std::string::npos);
    CHECK(log.find("error") == std::string::npos);
  }
}

}  // namespace
}  // namespace cnn::test
