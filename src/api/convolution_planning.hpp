#pragma once

#include <string>
#include <vector>

#include "cnn/convolution.hpp"
#include "engine/plan/planner.hpp"
#include "ops/conv/fixed_point_convolution.hpp"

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
  /// The same for the products alone, without the scaling of uint8, as the tuner needs them.
  [[nodiscard]] PlanOptions product_options_for(const Method& method) const;
  /// Those that can take it.
  [[nodiscard]] std::vector<std::string> algorithms() const;

 private:
  void start(const std::function<float(std::size_t)>& weight_at, Bias bias);
  [[nodiscard]] const Algorithm* fixed_point_named(std::string_view name) const;
  /// Always with their scaling: alone, they would fail their trial.
  [[nodiscard]] const Algorithm* wide_products() const;

  Context* context_;
  Problem problem_;
  PlanOptions options_;
  Graph graph_;
  std::vector<FixedPointConvolution> fixed_point_;  ///< For uint8: one around each algorithm.
};

}  // namespace cnn::conv
