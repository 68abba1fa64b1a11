#pragma once

#include <cstddef>
#include <span>

#include "device/context.hpp"

namespace cnn {

/// Host memory that the device can reach by DMA, several times faster than ordinary memory.
class PinnedMemory {
 public:
  PinnedMemory(const Context& context, std::size_t bytes)
      : queue_(context.queue()),
        buffer_(context.handle(), CL_MEM_ALLOC_HOST_PTR, bytes),
        bytes_(static_cast<std::byte*>(
                   queue_.enqueueMapBuffer(buffer_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes)),
               bytes) {}
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory() {
    // The C calls, because a destructor has no one to tell of a failure.
    clEnqueueUnmapMemObject(queue_(), buffer_(), bytes_.data(), 0, nullptr, nullptr);
    clFinish(queue_());
  }

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  cl::CommandQueue queue_;
  cl::Buffer buffer_;
  std::span<std::byte> bytes_;
};

}  // namespace cnn
