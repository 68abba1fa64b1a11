#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/labels/class_names.hpp"
#include "io/labels/readings.hpp"
#include "io/labels/table_rows.hpp"

namespace cnn {

/// Labels as text, in the file's order. A list is a table of one column.
struct LabelTable {
  std::vector<TableRow> rows;              ///< Those below the header.
  TableRow header;                         ///< Without cells if there is none.
  std::vector<std::size_t> other_columns;  ///< Those that hold no labels.
  LabelReadings by_row;                    ///< Its `how` is the start of a phrase.

  /// Such as `column "file"` or "column 2".
  [[nodiscard]] std::string name_of(std::size_t column) const;
  [[nodiscard]] std::vector<std::string> cells_in(std::size_t column) const;
};

/// The labels are in one-hot columns, or in the column whose heading says so, or else in the only
/// one that holds classes. If `only_headed`, a table without such a heading has no labels.
LabelTable parse_label_table(std::string_view text, const ClassIndex& classes,
                             const LabelledImages& images, bool only_headed);

}  // namespace cnn
