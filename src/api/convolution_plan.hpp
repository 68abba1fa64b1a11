#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cnn/convolution.hpp"
#include "device/context.hpp"
#include "engine/plan/plan.hpp"

namespace cnn::conv {

/// One recipe of a chain, in which each reads what the one before it wrote.
struct Link {
  Recipe recipe;
  Tensor input;
  Tensor output;
};

/// The tensor as a caller holds it. With Order::any that is as it is.
Tensor in_order(const Tensor& tensor, Order order);
/// A copy between two layouts of one tensor.
Link copy_between(const Capabilities& device, const Tensor& from, const Tensor& to);

/// The sizes of the buffers between the links, and of the scratch that they share.
struct Workspace {
  explicit Workspace(const std::vector<Link>& chain);

  [[nodiscard]] std::size_t bytes() const;

  std::vector<std::size_t> between;
  std::vector<std::size_t> scratch;
};

/// Plans a problem on one device.
class Planning {
 public:
  /// Throws an InputError if the filter or the bias does not suit the problem.
  Planning(Context& context, const Problem& problem, Values filter, Bias bias);
  /// With a filter of ones, for questions about the problem.
  Planning(Context& context, const Problem& problem);

  /// The algorithms that can take it, with the usual choice first.
  [[nodiscard]] std::vector<std::string> algorithms() const;
  /// From the caller's source to the caller's result.
  [[nodiscard]] std::vector<Link> chain(const Method& method) const;
  /// The fastest settings of an algorithm that the tuner finds in `seconds`.
  [[nodiscard]] Method tuned(const std::string& algorithm, double seconds) const;

 private:
  void start(const std::function<float(std::size_t)>& weight_at, Bias bias);
  [[nodiscard]] std::vector<Task> tasks() const;
  [[nodiscard]] const Algorithm& usual_algorithm(const Task& task) const;
  [[nodiscard]] std::vector<Choice> choose(const std::vector<Task>& layers,
                                           const Method& method) const;

  Context* context_;
  Problem problem_;
  Graph graph_;
  std::unique_ptr<Algorithm> fixed_point_;  ///< For uint8.
};

}  // namespace cnn::conv
