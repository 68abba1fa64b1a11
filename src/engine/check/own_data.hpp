#pragma once

#include "engine/plan/plan.hpp"

namespace cnn {

/// The same step with seeded weights of a moderate size, and without the functions that magnify a
/// rounding error. A sound driver then matches the reference, whatever the model was. Most steps
/// keep their program, since weights are no part of it.
Step with_own_data(Step step);

}  // namespace cnn
