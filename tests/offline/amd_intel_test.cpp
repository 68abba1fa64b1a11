// The portable kernels, as they are planned for AMD's and Intel's GPUs, compile without spills.
// CNN_CIFAR_OFFLINE_MODEL names a model to compile whole, in place of the sample.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <set>

#include "cnn/model.hpp"
#include "core/parallel.hpp"
#include "engine/plan/planner.hpp"
#include "graph/model_data.hpp"
#include "offline/amd_intel.hpp"
#include "offline/indexing_network.hpp"
#include "offline/modern_network.hpp"

namespace cnn::test {
namespace {

struct Target {
  std::string name;
  int compute_units;  ///< As its driver counts them.
};

constexpr int widest_sub_group = 64;

class Sample {
 public:
  explicit Sample(Target target) : target_(std::move(target)) {}

  /// Takes every step, or else the first of each algorithm that has not been seen.
  void add(const Graph& graph, int batch, bool whole) {
    Context context({select_device("").handle, capabilities()});
    const Plan plan = Planner(context, graph, {}).plan(batch);
    for (const Step& step : plan.steps) {
      if (!algorithms_.insert(step.algorithm_name()).second && !whole) continue;
      const Recipe recipe = plan.recipe_of(step);
      for (const Launch& launch : recipe.launches) {
        names_.emplace(recipe.source_of(launch),
                       fmt::format("{} at batch {}: {} {}", step.name(), batch,
                                   step.algorithm_name(), to_string(step.choice.settings)));
        CHECK(launch.group_size % widest_sub_group == 0);
      }
    }
  }

  void check() const {
    const std::vector<std::pair<std::string, std::string>> programs(names_.begin(), names_.end());
    std::vector<std::string> found(programs.size());
    parallel_for(found.size(), [&](std::size_t index) {
      found[index] = complaints_in(compile_for_gpu(target_.name, programs[index].first));
    });
    REQUIRE(found.size() >= 4);
    for (std::size_t index = 0; index < found.size(); ++index) {
      INFO(target_.name, ", ", programs[index].second);
      CHECK(found[index] == "");
    }
    MESSAGE(found.size(), " programs were compiled for ", target_.name);
  }

 private:
  [[nodiscard]] Capabilities capabilities() const {
    return {.info = {.name = target_.name,
                     .kind = DeviceKind::gpu,
                     .compute_units = target_.compute_units},
            .largest_work_group = 256,
            .local_bytes = 64 << 10};
  }

  Target target_;
  std::set<std::string> algorithms_;
  std::map<std::string, std::string> names_;  ///< By source.
};

void compile_for(const Target& target) {
  Sample sample(target);
  if (const char* name = std::getenv("CNN_CIFAR_OFFLINE_MODEL")) {
    const Model model = Model::load(name);
    for (const int batch : {1, 128}) sample.add(model.data().graph, batch, true);
  } else {
    sample.add(Model::bundled().data().graph, 1024, false);
    sample.add(modern_network(), 128, false);
    sample.add(indexing_network(), 1, false);
  }
  sample.check();
}

TEST_CASE("the portable kernels compile for AMD without spills") {
  if (!can_compile_for_amd()) return;
  compile_for({"gfx1030", 36});
  compile_for({"gfx1100", 48});
}

TEST_CASE("the portable kernels compile for Intel without spills") {
  if (!can_compile_for_intel()) return;
  compile_for({"tgllp", 96});
  compile_for({"dg2-g10", 512});
}

}  // namespace
}  // namespace cnn::test
