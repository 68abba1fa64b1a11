#pragma once

#include <set>
#include <string>
#include <vector>

// For a runtime that hands over the parts of a model that can run here, to Model::from_onnx().
#pragma GCC visibility push(default)
namespace cnn {

/// The operators that may run, as "Conv" or "com.microsoft.QGemm".
std::set<std::string> onnx_operators();

/// The names of a serialised model's nodes that cannot run, or that let the images of a batch
/// affect one another. What follows such a node is not examined. Open sizes are tried at a few
/// usual values. Throws an InputError if no one node is to blame.
std::vector<std::string> onnx_obstacles(std::string bytes);

}  // namespace cnn
#pragma GCC visibility pop
