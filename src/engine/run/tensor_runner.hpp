#pragma once

#include "cnn/tensor.hpp"
#include "engine/run/network.hpp"

namespace cnn {

/// `options`, with ports that lie as the caller's tensors do.
PlanOptions with_host_ports(PlanOptions options, const Graph& graph);

/// What some tensors are to a graph's inputs.
struct Feeding {
  std::size_t images = 0;
  std::vector<Dims> dims;  ///< Of each input, for one image.
};

/// Throws an InputError unless the tensors suit the inputs, whose sizes may be open.
Feeding match_inputs(const Graph& graph, const NamedTensors& tensors);

/// Throws an InputError if the graph's outputs hold only for one image at a time.
void require_batch_of(const Graph& graph, std::size_t images);

/// Runs a network with such ports on any number of images, a batch at a time.
NamedTensors run_tensors(Network& network, const NamedTensors& inputs);

}  // namespace cnn
