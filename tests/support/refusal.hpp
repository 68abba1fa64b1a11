#pragma once

#include <doctest/doctest.h>

#include "cnn/error.hpp"

/// Checks that `expression` throws an InputError whose message holds `text`.
#define CHECK_REFUSED(expression, text) \
  CHECK_THROWS_WITH_AS(expression, doctest::Contains(text), cnn::InputError)

/// Checks that the std::string `message` holds `text`.
#define CHECK_SAYS(message, text) \
  CHECK(doctest::String((message).c_str()) == doctest::Contains(text))
