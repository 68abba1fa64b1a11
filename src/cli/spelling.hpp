#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cnn::cli {

/// The choice that `typed` is most likely a slip for, if any is close.
std::optional<std::string> closest_to(std::string_view typed, std::span<const std::string> choices);

}  // namespace cnn::cli
