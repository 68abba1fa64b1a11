#pragma once

#include <span>
#include <vector>

#include "device/context.hpp"

namespace cnn {

/// The working memory of all of a model's plans, which never run at once. A plan's largest buffer
/// is the first, and so on down. No call may be running while it changes.
class Workspace {
 public:
  explicit Workspace(const Context& context);

  /// Makes each buffer at least that long.
  void grow_to(std::span<const std::size_t> sizes);
  /// Gives back what those sizes do not need, if that is much.
  void shrink_to(std::span<const std::size_t> sizes);

  [[nodiscard]] const cl::Buffer& at(std::size_t rank) const { return buffers_[rank]; }
  [[nodiscard]] const cl::Buffer& overflow_flag() const { return overflow_flag_; }
  /// Changes whenever a buffer is replaced.
  [[nodiscard]] std::size_t edition() const { return edition_; }
  [[nodiscard]] std::size_t bytes() const;

 private:
  void resize(std::vector<std::size_t> sizes);

  const Context* context_;
  cl::Buffer overflow_flag_;
  std::vector<cl::Buffer> buffers_;
  std::vector<std::size_t> sizes_;
  std::size_t edition_ = 1;
};

/// The larger at each place.
std::vector<std::size_t> covering(std::span<const std::size_t> one,
                                  std::span<const std::size_t> other);

}  // namespace cnn
