#pragma once

#include <cstddef>
#include <vector>

#include "engine/plan/plan.hpp"

namespace cnn {

/// How a call holds one of a plan's inputs or outputs. The step between the two is an edge.
struct Holding {
  bool is_input = true;
  std::size_t port = 0;
  Element element = Element::f32;
  Layout layout = planar;
  EdgeRule rule;

  bool operator==(const Holding&) const = default;
};

/// All of a call's inputs in order, and then the outputs that it wants.
using Signature = std::vector<Holding>;

/// The body's own tensor for that port.
int tensor_at(const Plan& body, const Holding& holding);

/// False if the body's steps can work on the caller's values as they lie.
bool needs_edge(const Plan& body, const Holding& holding);

/// A plan whose one step is the edge, from its first tensor to its second.
Plan plan_edge(const Plan& body, const Holding& holding);

}  // namespace cnn
