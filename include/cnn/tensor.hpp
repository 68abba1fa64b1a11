#pragma once

#include <map>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace cnn {

/// Values in host memory, in C order.
struct HostTensor {
  std::vector<int> shape;
  std::vector<float> values;
};

using NamedTensors = std::map<std::string, HostTensor>;

/// One of a model's inputs or outputs, as its file has it.
struct TensorInfo {
  std::string name;
  std::vector<int> shape;  ///< For a batch of one. The first axis grows with the batch.
};

}  // namespace cnn
#pragma GCC visibility pop
