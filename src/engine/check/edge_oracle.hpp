#pragma once

#include "engine/plan/plan.hpp"
#include "reference/maps.hpp"

namespace cnn {

/// What a step without a task should make of `input`, before that is rounded to the output's type.
Maps expected_of_edge(const EdgeRule& rule, const Maps& input);

}  // namespace cnn
