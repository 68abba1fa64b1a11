#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/labels/class_names.hpp"

namespace cnn {

struct TableRow {
  std::size_t line = 0;  ///< Where it starts, from 1.
  std::vector<std::string> cells;

  /// Empty past the row's end.
  [[nodiscard]] std::string_view cell(std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
  }
};

/// The rows of JSON Lines, or of a list or a table, split at whichever separator sets its labels
/// apart. Comments and empty rows are left out, and so are empty cells at the end of a row.
std::vector<TableRow> split_table(std::string_view text, const ClassIndex& classes);

/// Whether a cell is a class's name or any number, right or wrong.
bool looks_like_label(std::string_view cell, const ClassIndex& classes);

/// 0 for a heading that does not mean labels, and higher the more surely it does.
int label_heading_rank(std::string_view heading);
/// Likewise for a heading that means files or ids.
int key_heading_rank(std::string_view heading);

struct TableHeader {
  std::size_t row = 0;
  std::size_t label_column = 0;
  bool followed_by_label = false;
};

/// The first row near the top with a heading for labels and a label below that, or failing that
/// the first with such a heading.
std::optional<TableHeader> find_label_heading(std::span<const TableRow> rows,
                                              const ClassIndex& classes);

}  // namespace cnn
