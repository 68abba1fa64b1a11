#pragma once

#include "graph/rewrite.hpp"

namespace cnn {

/// The convolutions that may take in the element-wise layers before them.
enum class Prologues { none, pointwise, up_to_3x3 };

/// The most inputs that fusion gives a layer. Mirrors cl/base/elementwise.h.
inline constexpr std::size_t most_fused_inputs = 4;

/// The same network in the form that devices run. Fully-connected layers are convolutions over
/// their whole input. The element-wise layers around a convolution become its lists, however they
/// branch and join, and a 2x2 max pool becomes part of it where that gives the same values.
///
/// With `in_int8`, storing a value rounds it, so a quantised model's own roundings are left out.
/// `channel_growth` is as for with_channel_orders().
FusedGraph fuse(const Graph& source, Prologues prologues = Prologues::up_to_3x3,
                bool in_int8 = false, int channel_growth = 1);

/// With no prologues, and every ReLU's result kept: the layers as a course describes them.
FusedGraph fuse_up_to_relus(Graph source);

}  // namespace cnn
