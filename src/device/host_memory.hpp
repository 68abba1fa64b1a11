#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "device/opencl.hpp"

namespace cnn {

/// For fresh memory. A fault for each small page takes longer than the work that fills it.
void prefer_huge_pages(std::span<std::byte> bytes);

/// Host memory that a device reaches at its full speed. For a device with memory of its own it is
/// pinned, which makes transfers several times faster.
class HostBlock {
 public:
  /// With a null queue it is ordinary memory, aligned to a page.
  HostBlock(cl::CommandQueue queue, std::size_t bytes);
  HostBlock(const HostBlock&) = delete;
  HostBlock& operator=(const HostBlock&) = delete;
  ~HostBlock();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  cl::CommandQueue queue_;
  cl::Buffer buffer_;
  std::span<std::byte> bytes_;
};

/// What the sessions of one device share: their OpenCL context, so that one's tensors can feed
/// another, and the blocks that they lend to callers. Safe from several threads.
class DeviceMemory : public std::enable_shared_from_this<DeviceMemory> {
 public:
  /// No more is ever lent and kept in reserve together.
  static constexpr std::size_t most_bytes = std::size_t{2} << 30;
  /// A block that comes back is kept for the next call, since pinning one is slow and fresh pages
  /// cost a fault each. The oldest go once there is more than this.
  static constexpr std::size_t most_idle_bytes = most_bytes / 4;

  /// The same one for as long as anything holds it.
  static std::shared_ptr<DeviceMemory> of(const cl::Device& device, bool pinned);
  DeviceMemory(cl::Context context, cl::Device device, bool pinned);

  [[nodiscard]] const cl::Context& context() const { return context_; }
  /// Of the device, and of no session, so that it serves tensors that have outlived theirs.
  [[nodiscard]] cl::CommandQueue queue();

  /// A block that is the caller's alone, and counts towards no limit.
  [[nodiscard]] std::unique_ptr<HostBlock> block(std::size_t bytes);
  /// Null if more than `limit` would then be lent.
  [[nodiscard]] std::shared_ptr<void> lend(std::size_t bytes, std::size_t limit = most_bytes);
  /// Whether the device can read and write these bytes where they lie.
  [[nodiscard]] bool reaches(std::span<const std::byte> bytes) const;

 private:
  using Blocks = std::list<std::shared_ptr<HostBlock>>;

  void take_back(const std::shared_ptr<HostBlock>& block);
  /// Returns the blocks that go, to be freed outside the lock.
  Blocks trim_idle_to(std::size_t bytes);

  cl::Context context_;
  cl::Device device_;
  bool pinned_;
  cl::CommandQueue queue_;
  mutable std::mutex mutex_;
  std::map<const std::byte*, std::size_t> lent_;
  std::size_t lent_bytes_ = 0;
  Blocks idle_;  ///< The latest first.
};

}  // namespace cnn
