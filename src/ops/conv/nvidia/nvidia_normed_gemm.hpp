#pragma once

#include <optional>
#include <span>

#include "ops/base/task.hpp"

namespace cnn {

/// If `layers` start with a layer norm and the one pointwise convolution that reads it: both as one
/// layer, with the choice that runs it. Its first source is the norm's.
std::optional<Member> with_norm_folded(std::span<const Member> layers);

}  // namespace cnn
