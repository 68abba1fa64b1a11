#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace cnn {

/// Says what a constant holds without making it, so that the plans of a model share one copy.
struct ConstantKey {
  std::string packing;  ///< All else that its bytes depend on. Empty if it is not to be shared.
  std::vector<std::shared_ptr<const void>> sources;  ///< They count by their addresses.

  auto operator<=>(const ConstantKey&) const = default;
};

/// A buffer that is filled once, such as packed weights.
struct Constant {
  std::size_t bytes = 0;
  std::function<void(std::span<std::byte>)> fill;  ///< Must write every byte.
  ConstantKey key;
  bool is_written = false;  ///< By its kernel, which leaves it as it was.
};

Constant filled_with(std::size_t bytes, int byte);
/// Zeros, which every launch that counts in them leaves as it found them.
Constant counters(std::size_t bytes);

template <class Value>
Constant table_of(std::vector<Value> values) {
  const std::size_t bytes = values.size() * sizeof(Value);
  return {bytes, [values = std::move(values)](std::span<std::byte> data) {
            std::ranges::copy(std::as_bytes(std::span(values)), data.begin());
          }};
}

/// Several constants in one buffer, since drivers take time over each buffer of a launch.
class ConstantPool {
 public:
  /// Returns its offset in bytes.
  std::size_t add(Constant constant);
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// It is shared if all of its members are.
  [[nodiscard]] Constant joined() const;

  static constexpr std::size_t alignment = 256;

 private:
  std::size_t bytes_ = 0;
  std::vector<std::pair<std::size_t, Constant>> members_;
};

}  // namespace cnn
