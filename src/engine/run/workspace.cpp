#include "engine/run/workspace.hpp"

#include <algorithm>
#include <numeric>

#include "device/host_memory.hpp"

namespace cnn {

std::vector<std::size_t> covering(std::span<const std::size_t> one,
                                  std::span<const std::size_t> other) {
  std::vector<std::size_t> sizes(one.begin(), one.end());
  sizes.resize(std::max(one.size(), other.size()));
  for (std::size_t rank = 0; rank < other.size(); ++rank)
    sizes[rank] = std::max(sizes[rank], other[rank]);
  return sizes;
}

Workspace::Workspace(const Context& context)
    : context_(&context), overflow_flag_(context.allocate(sizeof(cl_int))) {}

std::size_t Workspace::bytes() const { return std::reduce(sizes_.begin(), sizes_.end()); }

void Workspace::grow_to(std::span<const std::size_t> sizes) { resize(covering(sizes_, sizes)); }

void Workspace::shrink_to(std::span<const std::size_t> sizes) {
  const std::size_t room = context_->capabilities().info.memory_bytes / 2;
  if (bytes() > std::min(2 * std::reduce(sizes.begin(), sizes.end()), room))
    resize({sizes.begin(), sizes.end()});
}

void Workspace::resize(std::vector<std::size_t> sizes) {
  if (sizes == sizes_) return;
  ++edition_;
  sizes_.resize(sizes.size());
  buffers_.resize(sizes.size());
  // All of the old ones go first.
  for (std::size_t rank = 0; rank < sizes.size(); ++rank) {
    if (sizes[rank] == sizes_[rank]) continue;
    buffers_[rank] = cl::Buffer();
    sizes_[rank] = 0;
  }
  for (std::size_t rank = 0; rank < sizes.size(); ++rank) {
    if (sizes[rank] == sizes_[rank]) continue;
    buffers_[rank] = context_->allocate(sizes[rank]);
    sizes_[rank] = sizes[rank];
    if (context_->capabilities().is_cpu())
      context_->map(buffers_[rank], sizes[rank], CL_MAP_WRITE_INVALIDATE_REGION, prefer_huge_pages);
  }
}

}  // namespace cnn
