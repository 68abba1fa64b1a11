#pragma once

#include <onnxruntime_cxx_api.h>

#include <vector>

namespace cnn::provider {

/// The largest sets of nodes that can each run as one model. No path leaves a set and comes back.
std::vector<std::vector<Ort::ConstNode>> partition(Ort::ConstGraph graph);

}  // namespace cnn::provider
