#pragma once

#include "cnn/tensor.hpp"
#include "engine/run/network.hpp"

namespace cnn {

/// `options`, with ports that lie as the caller's tensors do.
PlanOptions with_host_ports(PlanOptions options, const Graph& graph);

/// Runs a network with such ports on any number of images, a batch at a time.
NamedTensors run_tensors(Network& network, const NamedTensors& inputs);

}  // namespace cnn
