#pragma once

#include <onnxruntime_cxx_api.h>

#include <map>
#include <memory>
#include <mutex>

#include "cnn/session.hpp"

namespace cnn::provider {

/// Where ONNX Runtime puts the outputs of our subgraphs. To it this is the host's memory like any
/// other, and a card downloads straight into it.
class OutputMemory {
 public:
  /// What ONNX Runtime knows it by.
  static const OrtMemoryInfo* info();

  /// Later blocks come from this session, while it lasts.
  void draw_on(const std::shared_ptr<Session>& session);
  void* allocate(std::size_t bytes);
  void release(void* block);

 private:
  std::mutex mutex_;
  std::weak_ptr<Session> session_;
  std::map<void*, HostTensor> lent_;
};

/// It lives as long as any of its blocks, and so may outlive the provider.
class OutputAllocator : public OrtAllocator {
 public:
  explicit OutputAllocator(std::shared_ptr<OutputMemory> memory);

 private:
  std::shared_ptr<OutputMemory> memory_;
};

}  // namespace cnn::provider
