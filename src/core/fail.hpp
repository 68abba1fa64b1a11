#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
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

/// The start of `text` in quotes, for a message.
inline std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

}  // namespace cnn
