#include "io/file/input_file.hpp"

#include <algorithm>

#include "core/file_error.hpp"
#include "io/file/text.hpp"
#include "system/files.hpp"

namespace cnn {

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code ignored;
  if (system::is_device_or_pipe(path_))
    fail("{}: expected a file, found a pipe or a device", name());
  if (is_directory(path_, ignored)) fail("{}: expected a file, found a folder", name());
  stream_ = system::open_file(path_, system::Opening::read);
  const std::int64_t size = stream_ ? system::size_of_file(stream_.get()) : -1;
  if (size < 0) fail_from_errno(path_, "open");
  size_ = size;
}

void InputFile::read(std::size_t offset, std::span<std::byte> bytes) const {
  require_bytes(offset, bytes.size());
  if (!stream_) {
    std::ranges::copy(std::as_bytes(std::span(unpacked_)).subspan(offset, bytes.size()),
                      bytes.begin());
    return;
  }
  while (!bytes.empty()) {
    const std::int64_t count = system::read_at(stream_.get(), offset, bytes);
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
