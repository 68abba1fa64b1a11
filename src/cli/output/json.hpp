#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace cnn::cli {

using Json = nlohmann::ordered_json;

inline Json or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

/// Bytes that are not UTF-8, as a file's name may hold, become U+FFFD.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

inline void print_json(const Json& value) { fmt::print("{}\n", json_text(value, 2)); }

}  // namespace cnn::cli
