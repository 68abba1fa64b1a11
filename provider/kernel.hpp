#pragma once

#include <onnxruntime_cxx_api.h>

#include <list>
#include <memory>
#include <mutex>

#include "cnn/session.hpp"
#include "output_memory.hpp"
#include "serialise.hpp"

namespace cnn::provider {

/// Runs one claimed subgraph, on ONNX Runtime's own buffers. Calls from several threads overlap.
class Kernel : public OrtNodeComputeInfo {
 public:
  Kernel(Ort::ConstGraph graph, Ort::ConstNode fused, SessionOptions options, OutputMemory& memory);

 private:
  struct Port {
    std::string name;
    std::size_t place;  ///< Among the call's inputs or outputs.
  };

  void compute(Ort::KernelContext call);
  std::shared_ptr<Session> session_for(const NamedTensors& inputs);

  SessionOptions options_;
  OutputMemory* memory_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::string file_;
  /// Of the inputs, as ONNX Runtime expects them. A file's notes on inner tensors may be stale.
  std::vector<Sizes> expected_;

  std::mutex mutex_;
  /// Each with the sizes that its model declares; the latest first.
  std::list<std::pair<std::vector<Sizes>, std::shared_ptr<Session>>> sessions_;
};

}  // namespace cnn::provider
