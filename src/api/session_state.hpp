#pragma once

#include "cnn/session.hpp"
#include "engine/run/network.hpp"
#include "engine/run/pipeline.hpp"

namespace cnn {

struct Session::State {
  State(const Graph& graph, const SessionOptions& chosen)
      : options(chosen), network(graph, chosen), pipeline(network) {}

  SessionOptions options;
  Network network;
  Pipeline pipeline;
};

}  // namespace cnn
