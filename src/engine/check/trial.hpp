#pragma once

#include <span>

#include "device/context.hpp"
#include "engine/plan/plan.hpp"

namespace cnn {

/// No driver is trusted unseen. Checks one of each kind among those `steps` against the reference,
/// unless an earlier run has left its verdict on disk. The step's own program runs, so a trial
/// seldom costs a build, but on data of the trial's own. At the first failure, withdraws its cause
/// from the context and returns false.
[[nodiscard]] bool pass_trials(Context& context, const Plan& plan, std::span<const Recipe> recipes,
                               std::span<const std::size_t> steps);

}  // namespace cnn
