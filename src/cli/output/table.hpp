#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <vector>

namespace cnn::cli {

using Row = std::vector<std::string>;

/// Text in columns, for the terminal or for a page.
struct Table {
  std::string alignments;  ///< '<' (left) or '>' (right) for each column.
  std::vector<Row> rows;
};

inline std::string percent(std::optional<double> fraction) {
  return fraction ? fmt::format("{:.1f}%", 100 * *fraction) : "-";
}

}  // namespace cnn::cli
