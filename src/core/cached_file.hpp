#pragma once

#include <algorithm>
#include <filesystem>
#include <string>

#include "system/files.hpp"

namespace cnn {

/// All of a file that another process may be replacing, which on Windows a std::ifstream cannot
/// open. It is empty if the file cannot be read.
inline std::string read_cached_file(const std::filesystem::path& path) {
  const system::Stream stream = system::open_file(path, system::Opening::read);
  if (!stream) return {};
  std::string bytes(std::max<std::int64_t>(system::size_of_file(stream.get()), 0), '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream.get()));
  return bytes;
}

}  // namespace cnn
