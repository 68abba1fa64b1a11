#pragma once

#include <array>

#include "io/onnx/node.hpp"

// The arithmetic that exporters do on lengths which depend on the data, done on intervals.
namespace cnn::importer {

using Limits = std::array<Value, 2>;

/// A constant is its own limits. Empty if they are not known.
std::optional<Limits> limits_of(const Value& value);
/// Those of a node's first output, if its inputs have some and the operator keeps order.
std::optional<Limits> limits_after(const Node& node);
/// `value` with these limits, or the constant that they leave.
Value within_limits(Value value, const Limits& limits);

}  // namespace cnn::importer
