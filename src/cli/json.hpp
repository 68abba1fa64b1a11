#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace cnn::cli {

using Json = nlohmann::ordered_json;

inline void print_json(const Json& value) {
  fmt::print("{}\n", value.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace));
}

}  // namespace cnn::cli
