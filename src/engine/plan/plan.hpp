#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/base/algorithm.hpp"

namespace cnn {

struct Choice {
  const Algorithm* algorithm = nullptr;
  Settings settings;

  bool operator==(const Choice&) const = default;
};

/// One fused layer or, without a task, a change of layout.
struct Step {
  std::string name;
  std::optional<Task> task;
  Choice choice;
  std::vector<int> inputs;  ///< Places in Plan::tensors, as is the output.
  int output = 0;
  ValueId value = 0;  ///< What the output holds, in the fused graph.

  [[nodiscard]] std::string algorithm_name() const;
};

/// All that a session will do with a batch. The first tensor takes the normalised images, and the
/// last holds the logits.
struct Plan {
  Capabilities device;
  std::vector<Tensor> tensors;
  std::vector<Step> steps;

  [[nodiscard]] int batch() const { return tensors.front().images; }
  [[nodiscard]] Recipe recipe_of(const Step& step) const;
};

/// One for each layer of a fused graph. The last one's output is fp32 in every precision.
std::vector<Task> tasks_of(const Graph& graph, const Capabilities& device, Precision precision,
                           int batch);

/// The first algorithm that suits the task, with its own guess at settings.
Choice rule_of_thumb(const Task& task);

/// Gives every value a layout that its writer and its first reader share, and inserts a reorder
/// wherever there is none.
Plan lay_out(const std::vector<Task>& tasks, const std::vector<Choice>& choices);

}  // namespace cnn
