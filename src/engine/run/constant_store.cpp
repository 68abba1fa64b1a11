#include "engine/run/constant_store.hpp"

#include <algorithm>

namespace cnn {
namespace {

std::vector<std::weak_ptr<const void>> watched_sources(const Constant& constant) {
  std::vector<std::weak_ptr<const void>> sources;
  std::ranges::copy_if(constant.key.sources, std::back_inserter(sources),
                       [](const auto& source) { return source != nullptr; });
  return sources;
}

}  // namespace

cl::Buffer upload(const Context& context, const Constant& constant) {
  // Mapping spares a copy, but waits for the queue.
  constexpr std::size_t bytes_worth_mapping = 1 << 20;
  if (constant.bytes < bytes_worth_mapping) {
    std::vector<std::byte> bytes(constant.bytes);
    constant.fill(bytes);
    return {context.handle(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data()};
  }
  cl::Buffer buffer = context.allocate(constant.bytes);
  context.map(buffer, constant.bytes, CL_MAP_WRITE_INVALIDATE_REGION, constant.fill);
  return buffer;
}

ConstantStore::Name ConstantStore::name_of(const Constant& constant) {
  Name name{constant.key.packing, {}};
  for (const auto& source : constant.key.sources) name.second.push_back(source.get());
  return name;
}

cl::Buffer ConstantStore::buffer_for(const Constant& constant) {
  const Name name = name_of(constant);
  std::promise<cl::Buffer> made;
  std::unique_lock lock(mutex_);
  if (const auto known = buffers_.find(name); known != buffers_.end()) {
    const std::shared_future<cl::Buffer> coming = known->second.place;
    lock.unlock();
    return coming.get();
  }
  buffers_[name] = {made.get_future(), constant.bytes, watched_sources(constant)};
  lock.unlock();
  try {
    cl::Buffer buffer = upload(*context_, constant);
    made.set_value(buffer);
    return buffer;
  } catch (...) {
    made.set_exception(std::current_exception());
    lock.lock();
    buffers_.erase(name);
    throw;
  }
}

void ConstantStore::pool(std::span<const Recipe> recipes) {
  ConstantPool filling;
  std::map<Name, Entry<Pooled>> added;
  const auto close = [&] {
    if (added.empty()) return;
    const cl::Buffer buffer = upload(*context_, std::exchange(filling, {}).joined());
    for (auto& [name, entry] : added) entry.place.pool = buffer;
    pooled_.merge(added);
  };
  for (const Recipe& recipe : recipes) {
    if (filling.bytes() + recipe.pooled_bytes() > context_->capabilities().largest_buffer) close();
    for (const Constant& constant : recipe.pooled) {
      Name name = name_of(constant);
      if (constant.bytes == 0 || name.first.empty() || pooled_.contains(name) ||
          added.contains(name))
        continue;
      added[std::move(name)] = {
          {{}, filling.add(constant)}, constant.bytes, watched_sources(constant)};
    }
  }
  close();
}

std::optional<ConstantStore::Pooled> ConstantStore::find_pooled(const Constant& constant) const {
  const auto known = pooled_.find(name_of(constant));
  return known != pooled_.end() ? std::optional(known->second.place) : std::nullopt;
}

void ConstantStore::forget_orphans() {
  const auto is_orphan = [](const auto& named) {
    return std::ranges::any_of(named.second.sources, &std::weak_ptr<const void>::expired);
  };
  std::erase_if(buffers_, is_orphan);
  std::erase_if(pooled_, is_orphan);
}

std::size_t ConstantStore::bytes() const {
  std::size_t total = 0;
  for (const auto& [name, entry] : buffers_) total += entry.bytes;
  for (const auto& [name, entry] : pooled_) total += entry.bytes;
  return total;
}

}  // namespace cnn
