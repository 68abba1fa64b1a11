#pragma once

#include <fmt/format.h>

#include <utility>

#include "cnn/error.hpp"

namespace cnn {

/// Throws a `Failure` with a formatted message.
template <class Failure = InputError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Failure(fmt::format(format, std::forward<Args>(args)...));
}

/// Throws an InputError that the caller can mend by giving what is `missing`.
template <class... Args>
[[noreturn]] void fail(Missing missing, fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...), missing);
}

}  // namespace cnn
