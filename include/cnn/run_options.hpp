#pragma once

#include <set>
#include <string>

#include "cnn/tensor.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// Where the outputs of one Session::run() go, by their names.
struct RunOptions {
  /// The caller's own tensors, of any strides, which are written and returned. One of floats may be
  /// of any float type. It may share memory with an input.
  NamedTensors out;
  /// These stay on the device, to be inputs of a later call on any session there.
  std::set<std::string> keep;
  /// Unless it is empty, no other outputs are computed than these and those above.
  std::set<std::string> only;
};

}  // namespace cnn
#pragma GCC visibility pop
