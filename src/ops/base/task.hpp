#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/capabilities.hpp"
#include "graph/graph.hpp"
#include "ops/base/tensor.hpp"

namespace cnn {

class Algorithm;
struct ExactScaling;
struct Member;

/// Tile sizes and the like. Each reaches the kernel as a macro of the same name in capitals.
using Settings = std::map<std::string, int>;

/// Such as "rows=6 vectors=4".
std::string to_string(const Settings& settings);

/// How to run a task. Without an algorithm, the members of a group run apart.
struct Choice {
  const Algorithm* algorithm = nullptr;
  Settings settings;

  bool operator==(const Choice&) const = default;
};

/// One fused layer, or a group of consecutive ones, to be run on one device. Its tensors' layouts
/// count only in Algorithm::prepare().
struct Task {
  Capabilities device;
  Layer layer;  ///< Of a group, only the name and the inputs count.
  std::vector<Tensor> inputs;
  Tensor output;
  ValueId value = 0;                          ///< What the output holds, in the fused graph.
  int readers = 1;                            ///< As Graph::count_readers().
  std::vector<Member> members;                ///< Empty for one layer.
  std::shared_ptr<const ExactScaling> exact;  ///< Takes the place of int8's usual scaling.
  /// It goes before a pointwise convolution, and is folded into that.
  std::optional<LayerNorm> norm;
  /// It reads only inputs of the graph, only a caller reads it, and all of those may be planar.
  bool is_between_planes = false;
  /// Its sizes change from call to call. Its source and its weights must then serve for any.
  bool open = false;

  [[nodiscard]] const Tensor& input() const { return inputs.front(); }
  [[nodiscard]] int batch() const { return output.images; }
  [[nodiscard]] bool is_integer() const { return input().element == Element::u8; }
  /// Null for any other operation, and for a group.
  template <class Kind>
  [[nodiscard]] const Kind* operation() const {
    return members.empty() ? std::get_if<Kind>(&layer.operation) : nullptr;
  }
  [[nodiscard]] const Convolution* convolution() const { return operation<Convolution>(); }

  [[nodiscard]] Task with_input_layout(Layout layout) const;
  /// Its members' tasks, with the layouts of its own tensors. One layer's is itself.
  [[nodiscard]] std::vector<Task> layers() const;
};

/// A layer that a group holds, or might.
struct Member {
  Task task;
  Choice choice;  ///< How it would run alone.
  /// For each of its inputs, one of the group's tensors: the group's inputs come first, and then
  /// the members' outputs.
  std::vector<int> sources;
};

/// A concatenation, or a reshape that keeps the channels and the order of the cells.
bool may_need_no_step(const Task& task);

/// For a layer that only copies whole runs of a pixel's channels, the first of those.
std::optional<int> slice_start(const Task& task);

/// The longest start of `layers` of which only the last output is read from outside.
std::size_t closed_length(std::span<const Member> layers);

/// Such a start as one task.
Task group_of(std::span<const Member> layers);

}  // namespace cnn
