#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "cnn/result_files.hpp"

namespace cnn::cli {

using Json = nlohmann::ordered_json;

inline Json or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

inline void escape_stray_bytes(Json& value) {
  if (value.is_string()) value = as_utf8(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (Json& member : value) escape_stray_bytes(member);
}

inline std::string json_text(Json value, int indent = -1) {
  escape_stray_bytes(value);
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

inline void print_json(const Json& value) { fmt::print("{}\n", json_text(value, 2)); }

}  // namespace cnn::cli
