#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace cnn {

/// Bytes that are slow to make, kept between runs. Any number of threads and processes may share a
/// folder. Nothing fails: an entry that is damaged or cannot be written is just not found.
class DiskCache {
 public:
  /// With an empty path or no bytes it keeps nothing.
  DiskCache(std::filesystem::path folder, std::uintmax_t most_bytes);
  /// In the user's cache folder, of the size that CNN_CIFAR_CACHE_MIB gives.
  static DiskCache named(std::string_view name);

  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  /// Without reading the entry, which may yet prove damaged.
  [[nodiscard]] bool holds(std::string_view key) const;
  /// Makes room by removing the entries that were used longest ago.
  void store(std::string_view key, std::string_view value) const;

  [[nodiscard]] bool is_on() const { return most_bytes_ > 0 && !folder_.empty(); }

 private:
  [[nodiscard]] std::filesystem::path path_of(std::string_view key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
};

}  // namespace cnn
