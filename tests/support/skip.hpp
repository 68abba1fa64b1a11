#pragma once

#include <string_view>

namespace cnn::test {

/// Says that the running test could not run, and why. CTest then lists its program as skipped, so
/// tests that may skip live in a folder of their own.
void skip(std::string_view reason);

}  // namespace cnn::test
