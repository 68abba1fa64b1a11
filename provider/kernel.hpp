#pragma once

#include <onnxruntime_cxx_api.h>

#include <mutex>
#include <optional>

#include "cnn/session.hpp"
#include "serialise.hpp"

namespace cnn::provider {

/// Runs one claimed subgraph. Calls from several threads take turns.
///
/// Some refusals come only with the data: a size that does not import, or a value that is not
/// finite. Such a call goes to a session of ONNX Runtime's own, with a warning, so that any model
/// runs.
class Kernel : public OrtNodeComputeInfo {
 public:
  Kernel(Ort::ConstGraph graph, Ort::ConstNode fused, SessionOptions options, Ort::Logger logger);

 private:
  void compute(Ort::KernelContext call);
  NamedTensors run_on_device(Ort::KernelContext call);
  NamedTensors run_on_host(Ort::KernelContext call);

  struct Port {
    std::string name;
    std::size_t place;  ///< Among the call's inputs or outputs.
  };
  struct Host {
    Ort::Env environment;
    Ort::Session session{nullptr};
  };

  SessionOptions options_;
  Ort::Logger logger_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::string file_;

  std::mutex mutex_;
  std::optional<Model> model_;
  std::optional<Session> session_;
  std::optional<Host> host_;
};

}  // namespace cnn::provider
