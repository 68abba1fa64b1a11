#pragma once

#include <string>
#include <vector>

#include "cnn/session.hpp"
#include "device/context.hpp"
#include "engine/plan/memory_plan.hpp"
#include "engine/plan/plan.hpp"

namespace cnn {

/// A plan that fits its device, with all that loading it takes.
struct Blueprint {
  std::vector<Task> tasks;  ///< One for each fused layer, as are the choices.
  std::vector<Choice> choices;
  Plan plan;
  std::vector<Recipe> recipes;  ///< One for each step.
  MemoryPlan memory;
  std::vector<std::string> failed_trials;

  /// The most capable that any step uses.
  [[nodiscard]] Instructions instructions() const;
};

/// Settles the batch and every layer's algorithm for a fused graph. A choice comes from the
/// options, the user's tuning file, a shipped table or the rule of thumb, in that order.
/// Instructions that fail their trial are withdrawn from `context`.
Blueprint make_blueprint(Context& context, const Graph& graph, const SessionOptions& options);

}  // namespace cnn
