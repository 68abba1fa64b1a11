#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cnn {

/// One name a line.
std::vector<std::string> read_class_names(const std::filesystem::path& path);

/// "0", "1" and so on. Throws an InputError past the limit.
std::vector<std::string> numbered_classes(std::size_t count);

/// Finds a model's classes from the way that files spell them.
class ClassIndex {
 public:
  explicit ClassIndex(std::span<const std::string> names);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Ignores case. Throws an InputError if several classes have the name.
  [[nodiscard]] std::optional<int> find(std::string_view name) const;
  /// Whether `name` belongs to other classes only.
  [[nodiscard]] bool contradicts(std::string_view name, int label) const;
  /// Throws an InputError unless `number` is a class.
  [[nodiscard]] int checked(long long number) const;
  /// Takes a name or a number, and throws an InputError if it is neither.
  [[nodiscard]] int parse(std::string_view text) const;

 private:
  std::size_t size_;
  std::multimap<std::string, int> labels_;
};

}  // namespace cnn
