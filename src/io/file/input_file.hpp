#pragma once

#include <bit>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace cnn {

static_assert(std::endian::native == std::endian::little, "values are read as they lie in files");

/// A regular file, read at any offset by any number of threads. Its errors name it.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  /// What was unpacked from an archive, under the name that errors give it.
  InputFile(std::filesystem::path path, std::string unpacked)
      : path_(std::move(path)), size_(unpacked.size()), unpacked_(std::move(unpacked)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string name() const { return path_.string(); }
  [[nodiscard]] std::size_t size() const { return size_; }

  void read(std::size_t offset, std::span<std::byte> bytes) const;

  template <class Value>
  [[nodiscard]] std::vector<Value> values(std::size_t offset, std::size_t count) const {
    require_bytes(offset, count * sizeof(Value));
    std::vector<Value> result(count);
    read(offset, std::as_writable_bytes(std::span(result)));
    return result;
  }

  [[nodiscard]] std::string text(std::size_t offset, std::size_t length) const;
  /// The first `length` bytes, or all of a shorter file.
  [[nodiscard]] std::string head(std::size_t length) const;
  /// The whole file, which may hold at most `limit` bytes.
  [[nodiscard]] std::string contents(std::size_t limit) const;

 private:
  void require_bytes(std::size_t offset, std::size_t length) const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, std::fclose};
  std::size_t size_ = 0;
  std::string unpacked_;
};

/// Such as ".png", in lower case.
std::string extension_of(const std::filesystem::path& path);

}  // namespace cnn
