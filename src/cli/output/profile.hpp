#pragma once

#include <cstddef>
#include <span>

#include "cnn/session.hpp"
#include "output/json.hpp"
#include "output/table.hpp"

namespace cnn::cli {

/// The time, share and rate of each step, over a job of `images` images.
Table profile_table(std::span<const StepInfo> steps, std::size_t images);
Json profile_json(std::span<const StepInfo> steps, std::size_t images);

}  // namespace cnn::cli
