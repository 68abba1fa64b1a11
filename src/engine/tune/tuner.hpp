#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "device/context.hpp"
#include "engine/plan/plan.hpp"

namespace cnn {

struct SearchLimits {
  double seconds = 0;
  std::size_t workspace_bytes = 0;
  const Algorithm* algorithm = nullptr;  ///< If it can run the layer, no other is tried.
};

struct TimedChoice {
  Choice choice;
  double seconds = 0;  ///< With the reorders that it needs between its neighbours.
  std::size_t workspace_bytes = 0;
};

struct Ranking {
  std::vector<TimedChoice> choices;  ///< As LayerRanking::contenders.
  std::vector<std::string> warnings;
};

/// Searches for the fastest way to run one of `tasks`, while the others keep their `choices`.
/// Throws an InputError if no way is both right and within the workspace.
Ranking rank_choices(Context& context, const std::vector<Task>& tasks,
                     const std::vector<Choice>& choices, std::size_t layer,
                     const SearchLimits& limits);

}  // namespace cnn
