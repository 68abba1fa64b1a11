#pragma once

#include <cstdlib>
#include <filesystem>

namespace cnn::test {

#ifdef _WIN32
/// There, MinGW can make no symbolic link, and files have no permissions of Unix's kind.
inline constexpr bool on_windows = true;
inline constexpr const char* null_device = "NUL";

inline void set_variable(const char* name, const std::filesystem::path& value) {
  _wputenv_s(std::filesystem::path(name).c_str(), value.c_str());
}
#else
inline constexpr bool on_windows = false;
inline constexpr const char* null_device = "/dev/null";

inline void set_variable(const char* name, const std::filesystem::path& value) {
  ::setenv(name, value.c_str(), 1);
}
#endif

}  // namespace cnn::test
