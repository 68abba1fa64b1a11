#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cnn/run_options.hpp"
#include "engine/plan/edge.hpp"
#include "engine/run/network.hpp"
#include "graph/model_data.hpp"

namespace cnn {

/// The entry that makes a network's values of a picture's bytes, as the model says.
PixelRule pixel_rule_of(const ModelData& model);

/// One call of Session::run(), in a runner's terms.
class TensorCall {
 public:
  /// The inputs have been matched. The model's outputs are the network's first.
  TensorCall(const Network& network, const ModelData& model, const NamedTensors& inputs,
             std::size_t images, const RunOptions& options);

  /// That of tensors of the model's own types, in ordinary memory.
  static Signature usual_signature(const Network& network, const ModelData& model);

  [[nodiscard]] const Signature& signature() const { return signature_; }
  /// It lacks only its work.
  [[nodiscard]] Call& call() { return call_; }
  /// Once the call has run.
  NamedTensors finish();

 private:
  void add_output(std::size_t port, const GraphOutput& output, const RunOptions& options);
  void add_input(std::size_t port, HostTensor tensor);
  [[nodiscard]] HostTensor destination_for(const GraphOutput& output, const RunOptions& options);

  const Network* network_;
  const ModelData* model_;
  Signature signature_;
  Call call_;
  NamedTensors results_;
  std::vector<std::span<const std::byte>> written_;  ///< Of the caller's own arrays.
  std::vector<HostTensor> in_use_;                   ///< Copies that the transfers point into.
  /// Results that are made in C order first, each with the caller's array.
  std::vector<std::pair<HostTensor, HostTensor>> detours_;
};

}  // namespace cnn
