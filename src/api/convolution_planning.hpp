#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cnn/convolution.hpp"
#include "engine/plan/planner.hpp"

namespace cnn::conv {

/// Empty for Order::any.
std::optional<Layout> layout_of(Order order);

/// A problem in the planner's terms.
class Planning {
 public:
  /// Throws an InputError if the filter or the bias does not suit the problem.
  Planning(Context& context, const Problem& problem, const Options& options, Values filter,
           Bias bias);
  /// With a filter of ones, for questions about the problem.
  Planning(Context& context, const Problem& problem, const Options& options);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  /// Throws an InputError if the method's algorithm cannot take the problem.
  [[nodiscard]] PlanOptions options_for(const Method& method) const;
  /// Those that can take it.
  [[nodiscard]] std::vector<std::string> algorithms() const;

 private:
  void start(const std::function<float(std::size_t)>& weight_at, Bias bias);

  Context* context_;
  Problem problem_;
  PlanOptions options_;
  Graph graph_;
  std::unique_ptr<Algorithm> fixed_point_;  ///< For uint8.
};

}  // namespace cnn::conv
