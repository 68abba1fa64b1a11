#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/plan/planner.hpp"

namespace cnn {

struct SearchLimits {
  double seconds = 0;
  std::size_t workspace_bytes = 0;
};

struct TimedChoice {
  Choice choice;
  double seconds =
      0;  ///< Of the step that holds the task, and of what the choice adds to the plan.
  std::size_t workspace_bytes = 0;
};

struct Ranking {
  std::vector<TimedChoice> choices;  ///< As LayerRanking::contenders.
  std::vector<std::string> warnings;
};

/// Searches for the fastest way to run one of a planner's layers or groups. Each try is planned as
/// a session would plan it, and the steps that change are timed. If the planner forces an algorithm
/// that can run the task, no other is tried. Throws an InputError if no way is both right and
/// within the workspace.
Ranking rank_choices(Context& context, const Planner& planner, const Member& tuned,
                     const SearchLimits& limits);

}  // namespace cnn
