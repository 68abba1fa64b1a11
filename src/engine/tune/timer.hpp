#pragma once

#include <optional>
#include <set>
#include <string_view>

#include "device/context.hpp"
#include "engine/plan/plan.hpp"
#include "engine/run/loaded_step.hpp"

namespace cnn {

/// A byte that makes small numbers of every type, on which no arithmetic is slow.
inline constexpr cl_uchar small_in_every_float = 0x2c;

/// Times single steps at a full batch, as they would run within a network.
class StepTimer {
 public:
  explicit StepTimer(Context& context);

  /// Seconds for a batch. One run is enough for a step that takes longer than `hopeless`.
  double time(LoadedStep& step, int batch, double hopeless);

 private:
  double time_runs(LoadedStep& step, int batch, int runs);

  Context& context_;
  std::optional<cl::Buffer> cache_sweeper_;
};

/// Seconds for `images` through a plan's last step, in buffers of its own. It takes few samples of
/// a slow one.
double time_alone(Context& context, const Plan& plan, const Recipe& recipe, int images);

/// Builds side by side. A source that fails throws its BuildError when it is next asked for.
void build_what_builds(Context& context, const std::set<std::string_view>& sources);

}  // namespace cnn
