#pragma once

#include "graph/graph.hpp"
#include "json/json.hpp"

// A new operation needs a reader, its line in the list of readers, and a writer.

namespace cnn {

Shape to_shape(const Json& value);
Json write_shape(const Shape& shape);

/// Reads a layer's "op" and the members that this operation takes.
Operation read_operation(Fields& layer);

/// Those same members.
Json write_operation(const Operation& operation);

}  // namespace cnn
