#include "engine/tune/timer.hpp"

#include <algorithm>

#include "core/parallel.hpp"
#include "core/stopwatch.hpp"
#include "device/builders.hpp"
#include "engine/check/check.hpp"

namespace cnn {
namespace {

constexpr std::size_t sweeper_bytes = 64 << 20;

}  // namespace

StepTimer::StepTimer(Context& context) : context_(context) {
  // On a CPU the other layers push a step's weights out of the cache between its runs.
  if (context.capabilities().is_cpu()) cache_sweeper_ = context.allocate(sweeper_bytes);
}

double StepTimer::time_runs(LoadedStep& step, int batch, int runs) {
  if (cache_sweeper_)
    context_.queue().enqueueFillBuffer(*cache_sweeper_, cl_float16{}, 0, sweeper_bytes);
  context_.queue().finish();
  const Stopwatch stopwatch;
  for (int run = 0; run < runs; ++run) step.enqueue(batch);
  context_.queue().finish();
  return stopwatch.seconds() / runs;
}

double StepTimer::time(LoadedStep& step, int batch, double hopeless) {
  // The first launch may build machine code.
  step.enqueue(1);
  double best = time_runs(step, batch, 1);
  if (best > hopeless + 1e-3) return best;

  // A GPU needs many runs in a row to hide the wait for the last.
  const int runs = cache_sweeper_ ? 1 : std::clamp(static_cast<int>(2e-3 / best), 1, 100);
  const int samples = cache_sweeper_ && best < 5e-3 ? 9 : 4;
  for (int sample = 0; sample < samples; ++sample)
    best = std::min(best, time_runs(step, batch, runs));
  return best;
}

double time_alone(Context& context, const Plan& plan, const Recipe& recipe, int images) {
  constexpr double long_enough = 0.02;
  LoadedStep loaded(context, recipe);
  loaded.bind(private_bindings(context, plan, plan.steps.back(), recipe, small_in_every_float));
  return StepTimer(context).time(loaded, images, long_enough);
}

void build_what_builds(Context& context, const std::set<std::string_view>& sources) {
  build_ahead(context, sources);
  const std::vector listed(sources.begin(), sources.end());
  parallel_for(listed.size(), [&](std::size_t index) {
    try {
      context.program(std::string(listed[index]));
    } catch (const BuildError&) {  // NOLINT(bugprone-empty-catch): the context keeps it.
    }
  });
}

}  // namespace cnn
