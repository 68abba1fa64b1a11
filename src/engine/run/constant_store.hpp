#pragma once

#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "device/context.hpp"
#include "ops/base/recipe.hpp"

namespace cnn {

/// A new buffer that holds it.
cl::Buffer upload(const Context& context, const Constant& constant);

/// The constants that a model's plans share. Each stays for as long as what it was made of.
class ConstantStore {
 public:
  struct Pooled {
    cl::Buffer pool;
    std::size_t offset = 0;
  };

  explicit ConstantStore(const Context& context) : context_(&context) {}

  /// For a constant with a key, which is uploaded only the first time. Safe from several threads.
  cl::Buffer buffer_for(const Constant& constant);

  /// Uploads the pooled constants that have keys and are not there yet, in as few buffers as it
  /// can.
  void pool(std::span<const Recipe> recipes);
  [[nodiscard]] std::optional<Pooled> find_pooled(const Constant& constant) const;

  /// Drops those whose sources are gone, before their addresses can mean something else.
  void forget_orphans();
  [[nodiscard]] std::size_t bytes() const;

 private:
  using Name = std::pair<std::string, std::vector<const void*>>;
  template <class Place>
  struct Entry {
    Place place;
    std::size_t bytes = 0;
    std::vector<std::weak_ptr<const void>> sources;
  };

  static Name name_of(const Constant& constant);

  const Context* context_;
  std::mutex mutex_;
  std::map<Name, Entry<std::shared_future<cl::Buffer>>> buffers_;
  std::map<Name, Entry<Pooled>> pooled_;
};

}  // namespace cnn
