#include "io/file/input_file.hpp"

#include <unistd.h>

#include <algorithm>

#include "io/file/file_error.hpp"
#include "io/file/text.hpp"

namespace cnn {

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code ignored;
  const auto status = std::filesystem::status(path_, ignored);
  if (is_directory(status)) fail("{}: expected a file, found a folder", name());
  if (is_other(status)) fail("{}: expected a file, found a pipe or a device", name());
  stream_.reset(std::fopen(path_.c_str(), "rb"));
  if (!stream_) fail_from_errno(path_, "open");
  size_ = std::filesystem::file_size(path_);
}

void InputFile::read(std::size_t offset, std::span<std::byte> bytes) const {
  require_bytes(offset, bytes.size());
  if (!stream_) {
    std::ranges::copy(std::as_bytes(std::span(unpacked_)).subspan(offset, bytes.size()),
                      bytes.begin());
    return;
  }
  while (!bytes.empty()) {
    const ssize_t count =
        ::pread(::fileno(stream_.get()), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) fail_from_errno(path_, "read");
    if (count == 0) fail("{}: it shrank from {} bytes while it was being read", name(), size_);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

std::string InputFile::text(std::size_t offset, std::size_t length) const {
  require_bytes(offset, length);
  std::string result(length, '\0');
  read(offset, std::as_writable_bytes(std::span(result)));
  return result;
}

std::string InputFile::head(std::size_t length) const { return text(0, std::min(length, size_)); }

std::string InputFile::contents(std::size_t limit) const {
  if (size_ > limit) fail("{}: expected at most {} bytes, found {}", name(), limit, size_);
  return text(0, size_);
}

void InputFile::require_bytes(std::size_t offset, std::size_t length) const {
  if (offset > size_ || length > size_ - offset) {
    fail("{}: truncated: expected at least {} bytes, found {}", name(), offset + length, size_);
  }
}

std::string extension_of(const std::filesystem::path& path) {
  return lower_case(path.extension().string());
}

}  // namespace cnn
