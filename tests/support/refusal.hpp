#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include "cnn/error.hpp"

/// Checks that `expression` throws an InputError whose message holds `text`.
#ifdef _WIN32
namespace cnn::test {

inline std::string with_slashes(std::string text) {
  std::ranges::replace(text, '\\', '/');
  return text;
}

void rethrow_with_slashes(const auto& work) try { work(); } catch (const InputError& error) {
  throw InputError(with_slashes(error.what()));
}

}  // namespace cnn::test

#define CHECK_REFUSED(expression, text)                                                  \
  CHECK_THROWS_WITH_AS(                                                                  \
      cnn::test::rethrow_with_slashes([&] { static_cast<void>(expression); }),           \
      doctest::Contains(cnn::test::with_slashes(doctest::String(text).c_str()).c_str()), \
      cnn::InputError)
#else
#define CHECK_REFUSED(expression, text) \
  CHECK_THROWS_WITH_AS(expression, doctest::Contains(text), cnn::InputError)
#endif

/// Checks that the std::string `message` holds `text`.
#define CHECK_SAYS(message, text) \
  CHECK(doctest::String((message).c_str()) == doctest::Contains(text))
