#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace cnn {

/// The same in every run of one build, and not proof against an attacker.
inline std::uint64_t hash_of(std::string_view bytes) {
  return std::hash<std::string_view>{}(bytes);
}

}  // namespace cnn
