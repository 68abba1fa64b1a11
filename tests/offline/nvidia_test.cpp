#include <doctest/doctest.h>

#include "cnn/model.hpp"
#include "core/parallel.hpp"
#include "engine/plan/planner.hpp"
#include "graph/model_data.hpp"
#include "offline/modern_network.hpp"
#include "offline/nvidia.hpp"
#include "support/mixed_links.hpp"
#include "support/skip.hpp"
#include "support/tokens.hpp"

namespace cnn::test {
namespace {

class OfflineKernels {
 public:
  /// Takes the step that each algorithm runs first or, where it is named again, next.
  void add(const Graph& graph, Precision precision, int batch,
           std::initializer_list<std::string_view> algorithms, bool open = false) {
    const Plan plan = Planner(context_, graph, {.precision = precision, .open = open}).plan(batch);
    auto step = plan.steps.begin();
    for (const std::string_view algorithm : algorithms) {
      step = std::ranges::find(step, plan.steps.end(), algorithm, &Step::algorithm_name);
      INFO(algorithm, " in ", to_string(precision));
      REQUIRE(step != plan.steps.end());
      names_.push_back(fmt::format("{} {} {} {}", to_string(precision), step->name(), algorithm,
                                   to_string(step->choice.settings)));
      recipes_.push_back(plan.recipe_of(*step++));
    }
  }

  void add(const Case& tried, Precision precision, bool has_wgmma = true) {
    Capabilities device = hopper();
    if (!has_wgmma) device.instructions.erase(Instructions::wgmma);
    const Task task = task_of(tried, device, precision);
    const Choice choice = rule_of_thumb(task);
    names_.emplace_back(choice.algorithm->name());
    recipes_.push_back(choice.algorithm->prepare(task, choice.settings));
    CHECK(recipes_.back().instructions >= Instructions::mma_sync);
  }

  std::size_t step_count(const Graph& graph) {
    return Planner(context_, graph, {.precision = Precision::fp16}).plan(1).steps.size();
  }

  /// Those that are held to few registers, so that more work-items share a multiprocessor, may
  /// spill what they keep for their next round.
  void check(int most_spilt_bytes = 0, bool may_lack_registers = false) const {
    std::vector<std::string> logs(recipes_.size());
    parallel_for(logs.size(),
                 [&](std::size_t index) { logs[index] = compile_for_nvidia(recipes_[index]); });
    const std::regex frame(R"((\d+) bytes stack frame)");
    for (std::size_t index = 0; index < logs.size(); ++index) {
      const std::string& log = logs[index];
      INFO(names_[index], "\n", log);
      CHECK(log.find("error") == std::string::npos);
      const bool is_excused =
          may_lack_registers && log.find("insufficient register") != std::string::npos;
      CHECK((is_excused || log.find("Performance Loss") == std::string::npos));
      std::size_t kernels = 0;
      for (std::sregex_iterator found(log.begin(), log.end(), frame), end; found != end;
           ++found, ++kernels) {
        CHECK(std::stoi((*found)[1]) <= most_spilt_bytes);
      }
      CHECK(kernels == recipes_[index].launches.size());
    }
  }

 private:
  Context context_{{select_device("").handle, hopper()}};
  std::vector<std::string> names_;
  std::vector<Recipe> recipes_;
};

constexpr std::string_view rows = "nvidia_wgmma";
constexpr std::string_view gemm = "nvidia_gemm";

TEST_CASE("the tensor-core kernels of VGG-16 compile without spills") {
  if (!can_compile_for_nvidia())
    return skip("compiling for NVIDIA needs clang-15, libclc-15 and ptxas");
  const Graph vgg = Model::bundled().data().graph;
  OfflineKernels kernels;
  kernels.add(vgg, Precision::fp16, 4224, {rows, rows, rows, "nvidia_mma"});
  kernels.add(vgg, Precision::fp16, 30, {gemm, gemm, gemm, gemm, "nvidia_chain"});
  kernels.add(vgg, Precision::int8, 4224, {gemm, rows});
  kernels.add(vgg, Precision::tf32, 4224, {gemm, rows});
  kernels.add(vgg, Precision::bf16, 4224, {rows});
  kernels.check();
}

TEST_CASE("the kernels for real image sizes compile without spills") {
  if (!can_compile_for_nvidia())
    return skip("compiling for NVIDIA needs clang-15, libclc-15 and ptxas");
  OfflineKernels kernels;
  kernels.add(modern_network(), Precision::fp16, 256,
              {gemm, "nvidia_bottleneck", gemm, "gpu_squeeze_excite", gemm});
  kernels.add(modern_network(), Precision::int8, 256, {gemm, gemm, gemm, gemm, "gpu_depthwise"});
  kernels.check();
}

TEST_CASE("the kernels for open sizes compile, and spill next to nothing") {
  if (!can_compile_for_nvidia())
    return skip("compiling for NVIDIA needs clang-15, libclc-15 and ptxas");
  OfflineKernels kernels;
  kernels.add(modern_network(), Precision::fp16, 256,
              {gemm, "nvidia_bottleneck", gemm, "gpu_squeeze_excite", gemm}, true);
  kernels.add(Model::bundled().data().graph, Precision::fp16, 256, {gemm, gemm, gemm}, true);
  kernels.add(modern_network(), Precision::fp16, 1, {"nvidia_chain"}, true);
  kernels.check(16);
}

TEST_CASE("the layers of transformers compile without spills") {
  if (!can_compile_for_nvidia())
    return skip("compiling for NVIDIA needs clang-15, libclc-15 and ptxas");
  OfflineKernels kernels;
  kernels.add(attending({.tokens = {1, 197}, .heads = 12, .depth = 64}), Precision::fp16);
  kernels.add(attending({.tokens = {14, 14}, .window = 7, .heads = 3, .depth = 32}),
              Precision::bf16);
  kernels.add(guarded(attending({.tokens = {14, 14}, .window = 14, .depth = 64})), Precision::fp16);
  kernels.add(attending({.tokens = {1, 197}, .heads = 12, .depth = 64}), Precision::fp16, false);
  kernels.add({{64, 3, 64}, {.operation = MatrixProduct{}, .inputs = {0, 0}}}, Precision::fp16);
  for (const auto& [batch, algorithm] :
       {std::pair(1, "nvidia_chain"), {256, "nvidia_normed_gemm"}}) {
    Graph blocks = transformer_blocks({14, 14}, 64);
    blocks.output_last();
    kernels.add(blocks, Precision::fp16, batch, {algorithm});
  }
  kernels.add(normalising({768, 1, 197}), Precision::fp16);
  kernels.check();
}

TEST_CASE("layers of other kinds join a chain, which compiles without spills") {
  if (!can_compile_for_nvidia())
    return skip("compiling for NVIDIA needs clang-15, libclc-15 and ptxas");
  Graph graph = mixed_links();
  graph.output_last();
  OfflineKernels kernels;
  for (const Precision precision : {Precision::fp16, Precision::int8})
    kernels.add(graph, precision, 1, {"nvidia_chain"});
  CHECK(kernels.step_count(graph) == 1);
  kernels.check();
}

TEST_CASE("the blocks that are held to few registers spill little") {
  if (!can_compile_for_nvidia())
    return skip("compiling for NVIDIA needs clang-15, libclc-15 and ptxas");
  OfflineKernels kernels;
  kernels.add(Model::bundled().data().graph, Precision::fp16, 4224, {"nvidia_stem_pair"});
  kernels.add(modern_network(), Precision::bf16, 256, {"gpu_inverted_residual"});
  for (const Precision precision : {Precision::fp16, Precision::int8})
    kernels.add(residual_stage(), precision, 256, {"nvidia_whole_bottleneck", "nvidia_halo"});
  kernels.add(residual_stage(), Precision::int8, 256, {"nvidia_pooled_stem"});
  kernels.check(320);

  // Clang 15 leaves this one too few registers to overlap its products. NVIDIA's compiler does not.
  OfflineKernels stem;
  stem.add(residual_stage(), Precision::fp16, 256, {"nvidia_pooled_stem"});
  stem.check(32, true);
}

}  // namespace
}  // namespace cnn::test
