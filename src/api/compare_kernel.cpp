#include "api/plan_options.hpp"
#include "cnn/workbench.hpp"
#include "core/fail.hpp"
#include "engine/check/check.hpp"
#include "engine/tune/timer.hpp"

namespace cnn {
namespace {

double time_alone(Context& context, StepTimer& timer, const Plan& plan) {
  constexpr double long_enough = 0.2;  // Seconds. One run of such a step says all.
  const Step& step = plan.steps.back();
  const Recipe recipe = plan.recipe_of(step);
  LoadedStep loaded(context, recipe);
  loaded.bind(private_bindings(context, plan, step, recipe, 0));
  return timer.time(loaded, plan.batch(), long_enough);
}

}  // namespace

std::vector<KernelComparison> compare_kernel(const Model& model, const SessionOptions& options,
                                             bool timed) {
  if (options.kernel_file.empty()) fail("there is no kernel file to compare");
  return with_device_errors([&] {
    Context context(select_device(options.device));
    const Planner theirs(context, graph_to_plan(model.data(), options), plan_options(options));
    const int batch = theirs.settle().plan.batch();
    const Algorithm* users = theirs.options().users_kernel.get();
    PlanOptions unforced = theirs.options();
    unforced.forced = {};
    const Planner ours(context, graph_to_plan(model.data(), options), unforced);
    const std::vector<Member> layers = ours.layers(batch);

    StepTimer timer(context);
    std::vector<KernelComparison> rows;
    for (std::size_t done = 0; const auto& [task, choice, sources] : layers) {
      if (options.progress) options.progress("Comparing", ++done, layers.size());
      if (!users->takes(task)) continue;
      const Plan plan = lay_out_alone(task, {users});
      const Step& step = plan.steps.back();
      const auto [error, tolerance] = check_alone(context, plan, step, std::min(batch, 2));
      rows.push_back({step.name(),
                      task.output.shape,
                      batch,
                      step.flops_per_image() * batch,
                      {step.name(), step.algorithm_name(), error, tolerance},
                      0,
                      std::string(choice.algorithm->name())});
      if (!timed) continue;
      rows.back().seconds = time_alone(context, timer, plan);
      rows.back().our_seconds = time_alone(context, timer, lay_out_alone(task, choice));
    }
    return rows;
  });
}

}  // namespace cnn
