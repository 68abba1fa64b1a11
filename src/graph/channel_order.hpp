#pragma once

#include "graph/rewrite.hpp"

namespace cnn {

/// Pointwise convolutions read past a shuffle or a slice of channels, with their weights put in
/// that order, if they then read at most `growth` times the channels.
FusedGraph with_channel_orders(Graph source, int growth);

}  // namespace cnn
