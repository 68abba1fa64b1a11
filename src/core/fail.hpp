#pragma once

#include <fmt/core.h>

#include <utility>

#include "cnn/error.hpp"

namespace cnn {

/// Throws a `Failure` with a formatted message.
template <class Failure = InputError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Failure(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace cnn
