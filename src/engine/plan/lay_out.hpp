#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/plan/plan.hpp"

namespace cnn {

/// One of a graph's inputs or outputs, as its caller holds it.
struct Port {
  ValueId value = 0;
  Tensor tensor;
  bool any_layout = true;  ///< The plan picks the layout, and `tensor` has the precision's type.
};

struct Ports {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// Makes steps of `work`. Every value gets a layout that its writer and its first reader share,
/// with a reorder wherever there is none. With `join_in_place`, the writers of such a layer's
/// inputs write into its output where they can.
Plan lay_out(std::span<const Member> work, const Ports& ports, bool join_in_place = true);

/// A plan of one task, whose step is the last.
Plan lay_out_alone(const Task& task, const Choice& choice);

}  // namespace cnn
