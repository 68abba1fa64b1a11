#include "cnn/verify_device.hpp"

#include "core/fail.hpp"
#include "engine/check/check.hpp"
#include "engine/check/sample_layers.hpp"
#include "engine/plan/planner.hpp"
#include "engine/tune/timer.hpp"

namespace cnn {
namespace {

struct SampledPath {
  PathCheck result;
  Plan plan;
  Recipe recipe;
};

std::vector<SampledPath> sampled_paths(const Capabilities& device, const Algorithm* only) {
  const int batch = device.is_cpu() ? 2 : 32;
  std::vector<SampledPath> paths;
  for (const SampleLayer& sample : sample_layers()) {
    for (const Precision precision : device.info.precisions) {
      for (const Plan& plan : sample.plans(device, precision, batch)) {
        const Step& step = plan.steps.back();
        if (only != nullptr && step.choice.algorithm != only) continue;
        const Recipe recipe = plan.recipe_of(step);
        const PathCheck result{std::string(sample.name), precision, step.algorithm_name(),
                               std::string(to_string(recipe.instructions))};
        paths.push_back({result, plan, recipe});
      }
    }
  }
  return paths;
}

/// A build's log is left out, since it may name the user's folders.
PathCheck tried(Context& context, const SampledPath& path) {
  PathCheck result = path.result;
  try {
    const auto [error, tolerance] = check_alone(context, path.plan, path.plan.steps.back(), 2, 2);
    result.seconds = time_alone(context, path.plan, path.recipe, path.plan.batch());
    result.check = StepCheck{result.layer, result.algorithm, error, tolerance};
  } catch (const BuildError&) {  // NOLINT(bugprone-empty-catch): it has no check.
  } catch (const cl::Error& error) {
    if (error.err() != CL_INVALID_WORK_GROUP_SIZE) throw;
  }
  return result;
}

}  // namespace

std::vector<PathCheck> verify_device(const DeviceCheckOptions& options) {
  return with_device_errors([&] {
    Context context(select_device(options.device));
    const std::vector<SampledPath> paths =
        sampled_paths(context.capabilities(), named_algorithm(options.algorithm));
    if (paths.empty()) {
      fail("{} runs none of the sample layers on {}", options.algorithm,
           context.capabilities().info.name);
    }
    const auto report = [&](std::size_t done) {
      if (options.progress) options.progress("Verifying", done, paths.size());
    };
    report(0);
    std::set<std::string_view> sources;
    for (const SampledPath& path : paths) {
      for (const Launch& launch : path.recipe.launches)
        sources.insert(path.recipe.source_of(launch));
    }
    build_what_builds(context, sources);
    std::vector<PathCheck> checks;
    for (const SampledPath& path : paths) {
      checks.push_back(tried(context, path));
      report(checks.size());
    }
    return checks;
  });
}

}  // namespace cnn
