#pragma once

#include <string_view>

#pragma GCC visibility push(default)
namespace cnn {

/// Of the library that is loaded, as "major.minor.patch".
std::string_view version();

}  // namespace cnn
#pragma GCC visibility pop
