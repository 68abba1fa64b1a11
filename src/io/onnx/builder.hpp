#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "io/onnx/grid.hpp"

namespace cnn::importer {

/// What the shapes grow to when they meet, by NumPy's rule.
Dims broadcast(Dims left, Dims right);

/// Turns operations on ONNX tensors into layers. Values move only when a layer needs them in an
/// order other than the one they are in, so the transposes of a channels-last model cancel.
class Builder {
 public:
  Builder(Graph& graph, Budget& budget) : graph_(&graph), budget_(&budget) {}

  [[nodiscard]] Graph& graph() const { return *graph_; }
  [[nodiscard]] Budget& budget() const { return *budget_; }

  /// Layers are named after the node that is being read.
  void begin_node(std::string name) { node_name_ = std::move(name); }
  std::string fresh_name();

  ValueId emit(Operation operation, std::vector<ValueId> inputs, Range clamp = {});
  /// Applies an operation that treats all values alike, wherever they lie.
  Value map(const Value& value, Operation operation, Range clamp = {});
  /// Applies one that works along `axes`, as the channels, and gives a tensor of `dims`.
  Value along(const Value& value, const Axes& axes, Operation operation, const Dims& dims);
  /// Joins channels. A join is made once, so that a dense block's growing lists share their starts.
  /// Neighbouring slices of one value join as a slice.
  ValueId join(ValueId first, ValueId second);

  /// Makes the last layer, a scale without a bias, divide by its weights.
  void divide_last();
  /// The graph, once it has its outputs.
  [[nodiscard]] Graph finished() const;

  /// The layer whose output a value views, if that is an activation of this kind without a clamp.
  [[nodiscard]] const Layer* made_by(const Value& value, Activation::Kind kind) const;

  // Views, of constants too.
  Value transposed(const Value& value, const Axes& order);
  /// Replaces `axis` by `loops`, whose strides count in steps along it from `start`.
  Value walked(const Value& value, int axis, int start, const std::vector<View::Axis>& loops);
  Value expanded(const Value& value, const Dims& dims);
  /// Transposed to [channels, rows, columns].
  Value arranged(const Value& value, const Frame& frame);

  /// A frame over `axes`: the one that `value` lies in, if there is one.
  [[nodiscard]] Frame frame_for(const Value& value, const Axes& axes) const;
  /// Likewise, with just `channels` as the channels.
  [[nodiscard]] Frame frame_with_channels(const Value& value, const Axes& channels) const;

  /// A grid for `dims`, to which `value` broadcasts, that keeps its channels and pixels as they
  /// lie.
  [[nodiscard]] Grid grid_for(const Value& value, const Dims& dims) const;
  [[nodiscard]] bool lies_in(const Value& value, const Frame& frame) const;

  /// One of the graph's values that holds `value`, even a constant, in `frame`.
  ValueId place(const Value& value, const Frame& frame);
  /// One that holds it in order, whatever its shape.
  ValueId place_flat(const Value& value);
  /// The opposite of place().
  [[nodiscard]] static Value lift(ValueId stored, const Dims& dims, const Frame& frame);

 private:
  using Parts = std::vector<std::vector<View::Axis>>;

  /// The loops of each axis. Copies `value` into plain order if its view does not part that way.
  Parts parts_of(Value& value);
  Value compacted(const Value& value);
  ValueId literal(const Value& constant, const Shape& shape);
  /// Null unless that is what makes the value.
  [[nodiscard]] const Rearrange* rearrangement(ValueId value) const;
  /// Made once, however many layers read it.
  ValueId rearranged(ValueId stored, const Rearrange& wanted);

  Graph* graph_;
  Budget* budget_;
  std::map<ValueId, Parameters> divisors_;  ///< Of the scales that stand for divisions.
  std::string node_name_;
  std::unordered_map<std::string, int> names_{{"input", 1}};  ///< With the last number after each.
  std::map<std::pair<ValueId, ValueId>, ValueId> joins_;
  std::map<int, ValueId> whole_numbers_;
  std::map<std::vector<int>, ValueId> rearrangements_;  ///< By input, shape and view.
};

}  // namespace cnn::importer
