#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/labels/class_names.hpp"
#include "io/labels/matching.hpp"
#include "io/labels/table_rows.hpp"

namespace cnn {

/// Labels as text, in the file's order. A list is a table of one column.
struct LabelTable {
  std::vector<TableRow> rows;  ///< Those below the header.
  std::vector<int> labels;     ///< One for each row.
  TableRow header;             ///< Without cells if there is none.
  std::size_t columns = 0;
  std::size_t label_column = 0;
  std::vector<std::string> warnings;

  /// Such as `column "file"` or "column 2".
  [[nodiscard]] std::string name_of(std::size_t column) const;
};

/// The labels are in the column whose heading says so, or else in the only one that holds classes.
LabelTable parse_label_table(std::string_view text, const ClassIndex& classes,
                             const LabelledImages& images);

}  // namespace cnn
