#include "output_memory.hpp"

#include <new>
#include <optional>

#include "cnn/error.hpp"
#include "status.hpp"

namespace cnn::provider {
namespace {

/// Less is copied in no time, and pinning is slow.
constexpr std::size_t bytes_worth_lending = 128 << 10;
constexpr int page_bytes = 4096;
constexpr std::align_val_t alignment_of_ort{64};
/// Any but 0, which would make it the memory of every node that runs on the CPU.
constexpr std::uint32_t own_vendor = 0x636e6e;

std::optional<HostTensor> borrow(Session& session, std::size_t bytes) {
  try {
    const auto pages = static_cast<int>((bytes + page_bytes - 1) / page_bytes);
    return session.empty({pages, page_bytes}, ValueType::uint8);
  } catch (const InputError&) {
    return std::nullopt;  // Results that the caller still holds have used up the pinned memory.
  }
}

}  // namespace

const OrtMemoryInfo* OutputMemory::info() {
  // Never released, since ONNX Runtime may be unloaded before this library is.
  static const OrtMemoryInfo* const made =
      Ort::MemoryInfo(provider_name, OrtMemoryInfoDeviceType_CPU, own_vendor, 0,
                      OrtDeviceMemoryType_DEFAULT, 0, OrtDeviceAllocator)
          .release();
  return made;
}

void OutputMemory::draw_on(const std::shared_ptr<Session>& session) {
  const std::scoped_lock lock(mutex_);
  session_ = session;
}

void* OutputMemory::allocate(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Session> session = bytes >= bytes_worth_lending ? session_.lock() : nullptr;
  const std::optional<HostTensor> lent = session ? borrow(*session, bytes) : std::nullopt;
  if (!lent) return ::operator new(bytes, alignment_of_ort);
  return lent_.emplace(lent->writable_data(), *lent).first->first;
}

void OutputMemory::release(void* block) {
  const std::scoped_lock lock(mutex_);
  if (lent_.erase(block) == 0) ::operator delete(block, alignment_of_ort);
}

OutputAllocator::OutputAllocator(std::shared_ptr<OutputMemory> memory)
    : OrtAllocator{.version = ORT_API_VERSION}, memory_(std::move(memory)) {
  // ONNX Runtime's own allocators throw when they fail, and its callers expect that.
  Alloc = [](OrtAllocator* self, std::size_t bytes) {
    return static_cast<OutputAllocator*>(self)->memory_->allocate(bytes);
  };
  Free = [](OrtAllocator* self, void* block) {
    static_cast<OutputAllocator*>(self)->memory_->release(block);
  };
  Info = [](const OrtAllocator*) { return OutputMemory::info(); };
}

}  // namespace cnn::provider
