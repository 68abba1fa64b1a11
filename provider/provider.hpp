#pragma once

#include <onnxruntime_cxx_api.h>

#include "cnn/session.hpp"
#include "output_memory.hpp"

namespace cnn::provider {

/// One for each of ONNX Runtime's sessions. It claims subgraphs, and makes a Kernel of each.
class Provider : public OrtEp {
 public:
  /// `offered` selects the device, unless the options do.
  Provider(Ort::ConstSessionOptions options, const std::string& offered, Ort::Logger logger);

 private:
  void claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo* claims) const;

  SessionOptions options_;
  Ort::Logger logger_;
  std::shared_ptr<OutputMemory> memory_ = std::make_shared<OutputMemory>();
};

}  // namespace cnn::provider
