#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/base/algorithm.hpp"
#include "ops/layout/edge_rule.hpp"

namespace cnn {

/// One fused layer, a group of them or, without a task, a change of layout and type.
struct Step {
  /// Whether it takes a caller's tensor in, or gives one out.
  enum class Edge { none, entry, exit };

  std::optional<Task> task;
  Choice choice;
  std::vector<int> inputs;  ///< Places in Plan::tensors, as is the output.
  int output = 0;
  ValueId value = 0;  ///< What the output holds, in the fused graph.
  Edge edge = Edge::none;
  EdgeRule rule;

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string algorithm_name() const;
  /// The value of its first layer.
  [[nodiscard]] ValueId first_value() const;
  /// Counted as direct convolution, padding included.
  [[nodiscard]] double flops_per_image() const;
};

/// All that a network does with a batch.
struct Plan {
  Capabilities device;
  std::vector<Tensor> tensors;
  std::vector<int> wholes;  ///< For each tensor, the one that it is part of, or itself.
  std::vector<Step> steps;
  std::vector<int> inputs;  ///< The tensors of the graph's inputs and outputs.
  std::vector<int> outputs;
  bool open = false;  ///< As its tasks are.

  [[nodiscard]] int batch() const { return tensors.front().images; }
  /// If it is made of routines, it has no source yet.
  [[nodiscard]] Recipe draft_of(const Step& step) const;
  /// It runs the lender's program, if that is made of routines and has the step's.
  [[nodiscard]] Recipe recipe_of(const Step& step, const Recipe& lender = {}) const;
};

/// A value of a fused graph as a precision stores it, channels-last.
Tensor tensor_of(const Graph& graph, ValueId value, Precision precision, int batch);

/// One for each layer of a fused graph, in channels-last.
std::vector<Task> tasks_of(const Graph& graph, const Capabilities& device, Precision precision,
                           int batch, bool fp32_outputs = true);

/// The first proven algorithm that suits the task, or else the first that takes it, with its own
/// guess at settings.
Choice rule_of_thumb(const Task& task);

}  // namespace cnn
