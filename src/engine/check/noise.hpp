#pragma once

#include <random>

#include "engine/plan/plan.hpp"
#include "reference/maps.hpp"

namespace cnn {

/// Values to try one of a step's inputs on. Indices are in range, and what decides between two
/// results has so few digits that float32 and float64 decide alike.
Maps noise_for(const Plan& plan, const Step& step, std::size_t input, int images,
               std::mt19937& generator);

}  // namespace cnn
