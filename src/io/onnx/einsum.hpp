#pragma once

#include "io/onnx/node.hpp"

namespace cnn::importer {

/// One for each axis: a letter, or within an ellipsis a negative number that counts from its end.
using Subscripts = std::vector<int>;

/// What an Einsum node says, with its ellipses and any implied result spelt out.
struct Equation {
  explicit Equation(const Node& node);

  std::vector<Subscripts> operands;
  Subscripts result;
};

/// Empty if no axis has that subscript.
std::optional<int> axis_of(const Subscripts& subscripts, int subscript);

/// A transpose of one operand, or a matrix product of two.
Value read_einsum(const Node& node);

}  // namespace cnn::importer
