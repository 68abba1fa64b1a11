#pragma once

#include <cerrno>
#include <filesystem>
#include <string_view>
#include <system_error>

#include "core/fail.hpp"

namespace cnn {

/// Runs `work`, and puts `place` (a file, a line, a key) before the message of its InputError.
template <class Work>
auto within(std::string_view place, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    fail(error.missing(), "{}: {}", place, error.what());
  }
}

[[noreturn]] inline void fail_from_errno(const std::filesystem::path& path,
                                         std::string_view action) {
  const std::string cause =
      errno == EBUSY ? "another program is using it" : std::generic_category().message(errno);
  fail("{}: cannot {}: {}", path.string(), action, cause);
}

}  // namespace cnn
