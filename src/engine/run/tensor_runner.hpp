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

/// Runs a network with such ports on any number of images, a batch at a time. If its context is
/// profiling, `step_seconds` gets each step's device time.
NamedTensors run_tensors(Network& network, const NamedTensors& inputs,
                         std::vector<double>& step_seconds);

/// As Session::time_resident(), for at most a batch of images.
std::vector<double> time_tensors(Network& network, const NamedTensors& inputs, int batches,
                                 int samples);

}  // namespace cnn
