#pragma once

#include <cstddef>
#include <span>

#include "cnn/session.hpp"
#include "output/json.hpp"
#include "output/table.hpp"

namespace cnn::cli {

/// The time, share and rate of each step, over a job of `images` images.
Json profile_json(std::span<const StepInfo> steps, std::size_t images);
/// Of such a profile, perhaps a saved one.
Table profile_table(const Json& profile);

}  // namespace cnn::cli
