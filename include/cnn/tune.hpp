#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>
#include <string>
#include <vector>

#include "cnn/model.hpp"
#include "cnn/session.hpp"

#pragma GCC visibility push(default)
namespace cnn {

struct TuneOptions {
  SessionOptions session;  ///< What to tune for. An algorithm named here limits the search to it.
  double seconds = 300;    ///< For the search. Each layer's present choice is timed regardless.
  std::size_t workspace_bytes = std::numeric_limits<std::size_t>::max();  ///< For any one layer.
};

/// One way to run a layer, or a group of them.
struct Contender {
  std::string algorithm;  ///< "apart" for a group whose members run one by one.
  std::string settings;
  double seconds = 0;  ///< For a batch: the step that holds it, with any reorders that it needs.
  std::size_t workspace_bytes = 0;
};

struct LayerRanking {
  std::string name;   ///< Of the first layer of its shape.
  std::string shape;  ///< Such as "fp32 64x32x32 to 64x16x16, 3x3, pooled".
  /// The winner, which has matched the reference, then the others by time. The present choice
  /// wins unless another leads it by more than the noise.
  std::vector<Contender> contenders;
};

struct Tuning {
  DeviceInfo device;
  int batch = 0;
  std::vector<LayerRanking> layers;
  std::filesystem::path file;  ///< Where the winners are now stored.
  std::vector<std::string> warnings;
};

/// Times algorithms and tile sizes for each layer shape, then for each group. Later sessions with
/// the same device, precision and batch use the winners.
Tuning tune(const Model& model, const TuneOptions& options = {});

}  // namespace cnn
#pragma GCC visibility pop
