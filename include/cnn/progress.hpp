#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#pragma GCC visibility push(default)
namespace cnn {

/// Told how far a long stage has come, by one thread at a time. May be empty.
using Progress = std::function<void(std::string_view stage, std::size_t done, std::size_t total)>;

}  // namespace cnn
#pragma GCC visibility pop
