#include "device/host_memory.hpp"

#include <algorithm>
#include <new>

#include "system/process.hpp"

namespace cnn {
namespace {

/// Some drivers copy memory that does not start on a page.
constexpr std::align_val_t page_alignment{4096};

}  // namespace

void prefer_huge_pages(std::span<std::byte> bytes) { system::prefer_huge_pages(bytes); }

HostBlock::HostBlock(cl::CommandQueue queue, std::size_t bytes) : queue_(std::move(queue)) {
  if (queue_() == nullptr) {
    bytes_ = {static_cast<std::byte*>(::operator new(bytes, page_alignment)), bytes};
    prefer_huge_pages(bytes_);
    return;
  }
  buffer_ = cl::Buffer(queue_.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_ALLOC_HOST_PTR, bytes);
  void* mapped = queue_.enqueueMapBuffer(buffer_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes);
  bytes_ = {static_cast<std::byte*>(mapped), bytes};
}

HostBlock::~HostBlock() {
  if (queue_() == nullptr) {
    ::operator delete(bytes_.data(), page_alignment);
    return;
  }
  // The C calls, because a destructor has no one to tell of a failure.
  clEnqueueUnmapMemObject(queue_(), buffer_(), bytes_.data(), 0, nullptr, nullptr);
  clFinish(queue_());
}

std::shared_ptr<DeviceMemory> DeviceMemory::of(const cl::Device& device, bool pinned) {
  static std::mutex mutex;
  static std::map<std::pair<cl_device_id, bool>, std::weak_ptr<DeviceMemory>> open;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<DeviceMemory>& known = open[{device(), pinned}];
  std::shared_ptr<DeviceMemory> memory = known.lock();
  if (!memory) known = memory = std::make_shared<DeviceMemory>(cl::Context(device), device, pinned);
  return memory;
}

DeviceMemory::DeviceMemory(cl::Context context, cl::Device device, bool pinned)
    : context_(std::move(context)), device_(std::move(device)), pinned_(pinned) {}

cl::CommandQueue DeviceMemory::queue() {
  const std::scoped_lock lock(mutex_);
  if (queue_() == nullptr) queue_ = cl::CommandQueue(context_, device_);
  return queue_;
}

std::unique_ptr<HostBlock> DeviceMemory::block(std::size_t bytes) {
  return std::make_unique<HostBlock>(pinned_ ? queue() : cl::CommandQueue(), bytes);
}

std::shared_ptr<void> DeviceMemory::lend(std::size_t bytes, std::size_t limit) {
  Blocks leaving;
  std::unique_lock lock(mutex_);
  if (lent_bytes_ + bytes > limit) return nullptr;
  std::shared_ptr<HostBlock> taken;
  const auto fitting = std::ranges::find_if(idle_, [&](const auto& idle) {
    const std::size_t size = idle->bytes().size();
    return size >= bytes && size <= bytes + bytes / 2 && lent_bytes_ + size <= limit;
  });
  if (fitting != idle_.end()) {
    taken = *fitting;
    idle_.erase(fitting);
    bytes = taken->bytes().size();
  }
  lent_bytes_ += bytes;
  leaving = trim_idle_to(most_bytes - lent_bytes_);
  lock.unlock();
  leaving.clear();
  try {
    if (!taken) taken = block(bytes);
  } catch (...) {
    lock.lock();
    lent_bytes_ -= bytes;
    throw;
  }
  lock.lock();
  lent_.emplace(taken->bytes().data(), bytes);
  lock.unlock();
  return {taken->bytes().data(), [taken, lender = weak_from_this()](void* /*bytes*/) {
            if (const auto memory = lender.lock()) memory->take_back(taken);
          }};
}

void DeviceMemory::take_back(const std::shared_ptr<HostBlock>& block) {
  Blocks leaving;
  const std::scoped_lock lock(mutex_);
  lent_.erase(block->bytes().data());
  lent_bytes_ -= block->bytes().size();
  idle_.push_front(block);
  leaving = trim_idle_to(most_idle_bytes);
}

DeviceMemory::Blocks DeviceMemory::trim_idle_to(std::size_t bytes) {
  std::size_t kept = 0;
  const auto first_to_go = std::ranges::find_if(
      idle_, [&](const auto& idle) { return (kept += idle->bytes().size()) > bytes; });
  Blocks leaving;
  leaving.splice(leaving.end(), idle_, first_to_go, idle_.end());
  return leaving;
}

bool DeviceMemory::reaches(std::span<const std::byte> bytes) const {
  if (!pinned_) return true;
  const std::scoped_lock lock(mutex_);
  const auto next = lent_.upper_bound(bytes.data());
  if (next == lent_.begin()) return false;
  const auto& [start, size] = *std::prev(next);
  return std::less_equal()(bytes.data() + bytes.size(), start + size);
}

}  // namespace cnn
