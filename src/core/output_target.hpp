#pragma once

#include <filesystem>

namespace cnn {

/// Whether it is a pipe, a device or a standard stream, which an OutputFile does not replace.
bool is_written_directly(const std::filesystem::path& path);

/// The file that an OutputFile replaces. Links are followed, so that they are kept.
std::filesystem::path destination(const std::filesystem::path& path);

}  // namespace cnn
