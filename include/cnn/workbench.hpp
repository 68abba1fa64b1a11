#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cnn/model.hpp"
#include "cnn/session.hpp"
#include "cnn/verify.hpp"

// For people who write a network's kernels themselves.
#pragma GCC visibility push(default)
namespace cnn {

/// One layer, run alone by the user's kernel and by the engine's own choice.
struct KernelComparison {
  std::string layer;
  Shape output;
  int batch = 0;
  double flops = 0;  ///< Of a batch, counted as in StepInfo.
  StepCheck check;   ///< Of the user's kernel, on noise, against the float64 reference.
  double seconds = 0;
  std::string our_algorithm;
  double our_seconds = 0;
};

/// For each layer that the options' kernel_file runs. Without `timed` it only checks them.
std::vector<KernelComparison> compare_kernel(const Model& model, const SessionOptions& options,
                                             bool timed = true);

/// Reads a .npy array, or else float32 values with no header, which are given one axis.
HostTensor load_dump(const std::filesystem::path& path);
/// Writes float32 values with no header.
void save_dump(const std::filesystem::path& path, const HostTensor& tensor);

struct LayerDifference {
  std::string layer;
  std::vector<int> place;  ///< Of the first value that differs, in the layer's own shape.
  float ours = 0;
  float theirs = 0;
  std::size_t differing = 0;
  std::size_t compared = 0;
  std::vector<std::string>
      slips;  ///< The usual mistakes that together give their values, if any do.
};

/// Takes what `model` made of `inputs`, and dumps of some of its outputs, and finds the first in
/// which a value is off by more than `tolerance` times its own size, or that of the layer's usual
/// values if that is more. A dump may hold fewer images or more. Throws an InputError if it holds
/// no whole number of them.
std::optional<LayerDifference> first_difference(const Model& model, const NamedTensors& inputs,
                                                const NamedTensors& outputs,
                                                const NamedTensors& dumps, double tolerance = 1e-3);

}  // namespace cnn
#pragma GCC visibility pop
