#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "io/onnx/node.hpp"

// Where operators leave the images of a batch: the rules that several of them share.
namespace cnn::importer {

/// The size of the batch that is followed. Not 2, which a product and a sum of sizes would share.
inline constexpr int trial_batch = 3;

/// In a batch, `axis` is longer by the number of images, which take turns of `run` steps along it.
struct BatchPlace {
  int axis = 0;
  int run = 1;
  int growth =
      0;  ///< A pool's indices count the values of the images before theirs too: so many each.

  bool operator==(const BatchPlace&) const = default;
};

/// What is known of a tensor in a trial batch. With neither member, it is as for one image.
struct BatchTrace {
  std::optional<BatchPlace> place;  ///< It holds what each image would give alone.
  std::optional<Value> constant;    ///< Its values, if they follow from the batch's size alone.

  [[nodiscard]] bool is_shared() const { return !place && !constant; }
};

struct BatchStep {
  const Node& single;  ///< The node as it was translated, for one image.
  const Node& trial;   ///< With the trial batch's dims and constants.
  const Operator& evaluate;
  const std::vector<BatchTrace>& inputs;
  const Dims& output;  ///< Of the output in question, for one image.
  int output_index = 0;

  [[nodiscard]] const Dims& dims_of(int input) const { return single.input(input).dims; }
};

/// One image's `dims` in a trial batch.
Dims in_trial_batch(Dims dims, BatchPlace place);

void set_place(GraphOutput& output, BatchPlace place);

/// A constant of one image as it is for all `images`, which take turns at `place`.
Value repeated(Builder& builder, const Value& single, BatchPlace place, int images = trial_batch);
/// Whether `whole` repeats `single` in runs of `run` values, `copies` times each.
bool repeats(const Value& whole, const Value& single, int run, int copies);

inline int rank_of(const Dims& dims) { return static_cast<int>(dims.size()); }

/// The place in a node's output. Empty unless it surely treats each image as it would one alone.
using BatchFound = std::optional<BatchPlace>;
using BatchRule = BatchFound (*)(const BatchStep&);

/// For an operator whose result for a batch is not its results for each image.
BatchFound mixes_images(const BatchStep& step);
/// In place of a rule, for one that reads only its input's dims. It is read anew for a batch.
inline constexpr BatchRule sees_only_sizes = nullptr;

/// The first input's place, if all others are the same for any batch.
BatchFound first_alone(const BatchStep& step);
/// Likewise, but the others may hold sizes, which the caller checks.
BatchFound first_beside_sizes(const BatchStep& step);
/// That of these inputs, if all have the same.
BatchFound common_place(const BatchStep& step, std::initializer_list<int> inputs);
/// As first_alone(), if that is the first axis.
BatchFound on_first_axis(const BatchStep& step);

/// The first input's axis that the attribute `axis` names.
int named_axis(const BatchStep& step, int usual);
/// For an operator that works along that axis, or along all from it on.
BatchFound beside_named_axis(const BatchStep& step, int usual);
BatchFound before_named_axis(const BatchStep& step, int usual);
template <int usual>
BatchFound beside_axis(const BatchStep& step) {
  return beside_named_axis(step, usual);
}
template <int usual>
BatchFound before_axis(const BatchStep& step) {
  return before_named_axis(step, usual);
}
/// For one that reduces these axes, and keeps or drops them.
BatchFound without_axes(const BatchStep& step, const Axes& axes);

/// Operands meet at their last axes. Those without images must be repeated along the batch.
BatchFound through_operands(const BatchStep& step, const std::vector<int>& operands);
BatchFound through_broadcast(const BatchStep& step);
/// The first input times the one with the index `right`.
BatchFound through_product_with(const BatchStep& step, int right);
template <int right>
BatchFound through_product(const BatchStep& step) {
  return through_product_with(step, right);
}
BatchFound through_gemm(const BatchStep& step);
/// The inputs from `first` on, at every `stride`, are joined.
BatchFound through_join(const BatchStep& step, std::size_t first, std::size_t stride);
template <std::size_t first, std::size_t stride>
BatchFound through_concat(const BatchStep& step) {
  return through_join(step, first, stride);
}

/// For one that keeps the order of the values.
BatchFound through_reshape(const BatchStep& step);

/// `place`, if the output is as long there as the first input.
BatchFound keeping_length(const BatchStep& step, BatchFound place);
/// For an operator that may lengthen any axis.
BatchFound through_growth(const BatchStep& step);

}  // namespace cnn::importer
