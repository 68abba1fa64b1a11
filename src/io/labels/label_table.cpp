#include "io/labels/label_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/file/file_error.hpp"
#include "io/file/text.hpp"
#include "io/images/picture_folder.hpp"

namespace cnn {
namespace {

/// Makes a row the header, and drops it with the titles above it.
void take_header(LabelTable& table, std::size_t row) {
  table.header = std::move(table.rows[row]);
  table.rows.erase(table.rows.begin(), table.rows.begin() + static_cast<std::ptrdiff_t>(row) + 1);
}

/// Where no heading means labels, the header is a first row that holds no label or picture.
void take_unknown_header(LabelTable& table, const ClassIndex& classes,
                         const LabelledImages& images) {
  std::vector<TableRow>& rows = table.rows;
  const auto holds_data = [&](const TableRow& row) {
    return std::ranges::any_of(row.cells, [&](const std::string& cell) {
      return looks_like_label(cell, classes) || is_named_as_picture(cell);
    });
  };
  const auto first = std::ranges::find_if(
      rows, [&](const TableRow& row) { return row.cells.size() > 1 || holds_data(row); });
  if (first == rows.end()) return;
  if (first->cells.size() > 1) {
    rows.erase(rows.begin(), first);
    // pandas heads a series without a name ",0".
    const bool over_index = rows.size() > 1 && rows[0].cell(0).empty() && !rows[1].cell(0).empty();
    if (over_index || !holds_data(rows.front())) take_header(table, 0);
    return;
  }
  // In a list, only the number of lines tells a heading from a misspelt label.
  if (rows.size() != images.total + 1) return;
  if (first == rows.begin() + 1) {
    take_header(table, 0);
    if (key_heading_rank(table.header.cell(0)) > 0)
      fail("it has no labels, only {}", table.name_of(0));
    table.warnings.push_back(fmt::format("line {}: {} is no class, and is taken for a heading",
                                         table.header.line, excerpt(table.header.cell(0))));
  } else if (rows.front().cell(0) == "0") {
    table.warnings.push_back(fmt::format(
        "if the first of its {} lines is the heading \"0\" that pandas writes, every label is one "
        "image late; remove that line",
        rows.size()));
  }
}

/// A column with a few mistakes still counts, so that they are reported and no other is taken.
bool holds_classes(const LabelTable& table, std::size_t column, const ClassIndex& classes) {
  std::size_t known = 0;
  std::set<int> numbers;
  for (const TableRow& row : table.rows) {
    if (classes.knows(row.cell(column))) ++known;
    if (const auto number = parse_whole_number(row.cell(column))) numbers.insert(*number);
  }
  const bool counts_past_classes =
      numbers.size() == table.rows.size() && numbers.size() > classes.size();
  return 2 * known > table.rows.size() && !counts_past_classes;
}

std::size_t column_of_classes(LabelTable& table, const ClassIndex& classes) {
  if (table.columns <= 1) return 0;
  std::vector<std::size_t> found;
  for (std::size_t column = 0; column < table.columns; ++column) {
    const bool index = column == 0 && table.header.line != 0 && table.header.cell(0).empty();
    const bool key = index || key_heading_rank(table.header.cell(column)) > 0;
    if (!key && holds_classes(table, column, classes)) found.push_back(column);
  }
  if (found.empty()) {
    if (table.header.line != 0)
      fail(R"(no column is headed "label", or holds the model's classes)");
    return table.columns - 1;  // Its first cell that is no class is reported.
  }
  if (found.size() > 1) {
    fail("{} and {} could both hold the labels, so the table needs a header such as id,label",
         table.name_of(found[0]), table.name_of(found[1]));
  }
  const std::size_t column = found.front();
  const std::string_view heading = table.header.cell(column);
  if (!heading.empty() && !parse_number<int>(heading) &&
      parse_number<double>(table.rows.front().cell(column))) {
    table.warnings.push_back(
        fmt::format("no column is headed \"label\", so the numbers in {} are taken for the labels",
                    table.name_of(column)));
  }
  return column;
}

int label_of_row(const LabelTable& table, const TableRow& row, const ClassIndex& classes) {
  const std::string_view cell = row.cell(table.label_column);
  if (cell.empty()) {
    fail("its label is missing: {}", excerpt(fmt::to_string(fmt::join(row.cells, ", "))));
  }
  // A separator without quotes, or a column without a heading, moves the label to the right.
  if (table.header.line != 0 && row.cells.size() > table.header.cells.size() &&
      classes.knows(row.cell(table.label_column + 1))) {
    fail("it has {} cells under {} headings, so its label could be {} or {}", row.cells.size(),
         table.header.cells.size(), excerpt(cell), excerpt(row.cell(table.label_column + 1)));
  }
  return classes.parse(cell);
}

/// A table may give each class a number of its own beside its name. That is a renumbering where
/// names and numbers go together throughout, unlike labels beside predictions.
void refuse_renumbering(const LabelTable& table, std::size_t column, const ClassIndex& classes) {
  std::map<int, std::string_view> names;
  std::map<std::string_view, int> numbers;
  std::optional<std::size_t> contradiction;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    const std::string_view name = table.rows[row].cell(column);
    const int label = table.labels[row];
    if (parse_number<double>(name) || names.emplace(label, name).first->second != name ||
        numbers.emplace(name, label).first->second != label) {
      return;
    }
    if (!contradiction && classes.contradicts(name, label)) contradiction = row;
  }
  if (!contradiction) return;
  const TableRow& row = table.rows[*contradiction];
  fail("line {}: {} is not the model's class {}; keep only one of {} and {}", row.line,
       excerpt(row.cell(column)), excerpt(row.cell(table.label_column)), table.name_of(column),
       table.name_of(table.label_column));
}

}  // namespace

std::string LabelTable::name_of(std::size_t column) const {
  const std::string_view heading = header.cell(column);
  return fmt::format("column {}", heading.empty() ? std::to_string(column + 1) : excerpt(heading));
}

LabelTable parse_label_table(std::string_view text, const ClassIndex& classes,
                             const LabelledImages& images) {
  LabelTable table{.rows = split_table(text, classes)};
  const std::optional<TableHeader> header = find_label_heading(table.rows, classes);
  if (header) {
    take_header(table, header->row);
  } else {
    take_unknown_header(table, classes, images);
  }
  for (const TableRow& row : table.rows) table.columns = std::max(table.columns, row.cells.size());
  table.label_column = header ? header->label_column : column_of_classes(table, classes);
  for (const TableRow& row : table.rows) {
    table.labels.push_back(within(fmt::format("line {}", row.line),
                                  [&] { return label_of_row(table, row, classes); }));
  }
  for (std::size_t column = 0; column < table.columns; ++column) {
    if (column != table.label_column && label_heading_rank(table.header.cell(column)) > 0)
      refuse_renumbering(table, column, classes);
  }
  return table;
}

}  // namespace cnn
