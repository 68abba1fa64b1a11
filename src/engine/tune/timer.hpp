#pragma once

#include <optional>

#include "device/context.hpp"
#include "engine/run/loaded_step.hpp"

namespace cnn {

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

}  // namespace cnn
