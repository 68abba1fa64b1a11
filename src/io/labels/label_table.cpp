#include "io/labels/label_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/file_error.hpp"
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
  if (rows.size() != images.total + 1 || first != rows.begin() + 1) return;
  take_header(table, 0);
  if (key_heading_rank(table.header.cell(0)) > 0)
    fail("it has no labels, only {}", table.name_of(0));
}

std::optional<bool> parse_flag(std::string_view cell) {
  const std::string word = lower_case(cell);
  if (word == "true" || parse_number<double>(word) == 1.0) return true;
  if (word == "false" || parse_number<double>(word) == 0.0) return false;
  return std::nullopt;
}

/// The class of each column of 0 and 1, if the table is one-hot: by its heading, which may be
/// pandas's "label_cat", or else by its place. Sets `named` in the first case.
std::map<std::size_t, int> one_hot_columns(std::span<const TableRow> rows,
                                           const ClassIndex& classes, bool& named) {
  std::map<std::size_t, int> by_name;
  std::map<std::size_t, int> by_place;
  for (std::size_t column = 0; column < rows.front().cells.size(); ++column) {
    const std::string_view heading = rows.front().cell(column);
    if (heading.empty() || key_heading_rank(heading) > 0) continue;
    const auto flags = std::ranges::count_if(
        rows.subspan(1), [&](auto& row) { return parse_flag(row.cell(column)).has_value(); });
    if (flags + 1 == std::ssize(rows)) by_place.emplace(column, by_place.size());
    // A few mistakes do not hide a class's column, so that they are reported at their lines.
    if (2 * flags < std::ssize(rows) || parse_flag(heading).has_value()) continue;
    auto label = classes.find(heading);
    if (!label) label = classes.find(heading.substr(heading.find('_') + 1));
    if (label) by_name.emplace(column, *label);
  }
  named = by_name.size() > 1 && (classes.has_names() || by_name.size() == by_place.size());
  if (named) return by_name;
  return by_place.size() == classes.size() && classes.size() > 1 ? by_place : decltype(by_place)();
}

bool take_one_hot(LabelTable& table, const ClassIndex& classes) {
  const auto top = std::ranges::find_if(table.rows, [](auto& row) { return row.cells.size() > 1; });
  if (table.rows.end() - top < 2) return false;
  bool named = false;
  const auto columns = one_hot_columns({top, table.rows.end()}, classes, named);
  if (columns.empty()) return false;
  const bool headed = !std::ranges::all_of(
      columns, [&](const auto& column) { return parse_flag(top->cell(column.first)).has_value(); });
  table.rows.erase(table.rows.begin(), top);
  if (headed || table.rows.front().cell(0).empty()) take_header(table, 0);
  for (const TableRow& row : table.rows) {
    const auto is_hot = [&](const auto& column) {
      return parse_flag(row.cell(column.first)).value_or(false);
    };
    if (const auto hot = std::ranges::count_if(columns, is_hot); hot != 1)
      fail("line {}: expected a 1 in the column of one class, found {}", row.line, hot);
    table.by_row.labels.push_back(std::ranges::find_if(columns, is_hot)->second);
  }
  std::erase_if(table.other_columns, [&](std::size_t column) { return columns.contains(column); });
  table.by_row.how = "one-hot columns, ";
  if (!named || !classes.has_names())
    table.by_row.classes_by =
        headed && !named && !classes.has_names() ? ClassesBy::order : ClassesBy::number;

  return true;
}

/// A column with a few mistakes still counts, so that they are reported and no other is taken.
bool holds_classes(const LabelTable& table, std::size_t column, const ClassIndex& classes) {
  const std::string_view heading = table.header.cell(column);
  const bool index = column == 0 && table.header.line != 0 && heading.empty();
  if (index || key_heading_rank(heading) > 0 || folded(heading).find("pred") != std::string::npos)
    return false;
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

std::size_t column_of_classes(const LabelTable& table, const ClassIndex& classes) {
  if (table.other_columns.size() <= 1) return 0;
  std::vector<std::size_t> found = table.other_columns;
  std::erase_if(found, [&](std::size_t column) { return !holds_classes(table, column, classes); });
  if (found.size() > 1) {
    fail("{} and {} could both hold the labels, so the table needs a header such as id,label",
         table.name_of(found[0]), table.name_of(found[1]));
  }
  if (!found.empty()) return found.front();
  if (table.header.line != 0) fail(R"(no column is headed "label", or holds the model's classes)");
  return table.other_columns.back();  // Its first cell that is no class is reported.
}

LabelReadings labels_in(const LabelTable& table, std::size_t column, const ClassIndex& classes) {
  const std::vector<std::string> cells = table.cells_in(column);
  const ClassOrder order = classes.order_of({cells.begin(), cells.end()});
  // Words that the model does not know are classes only under a heading that says so.
  const bool sorted = !order.labels.empty() && label_heading_rank(table.header.cell(column)) > 0 &&
                      std::ranges::none_of(
                          cells, [](auto& cell) { return parse_number<double>(cell).has_value(); });
  LabelReadings found{.how = order.from_one ? "numbers from 1, " : ""};
  if (!classes.has_names()) found.classes_by = ClassesBy::number;
  if (sorted) found.classes_by = ClassesBy::order;
  for (const TableRow& row : table.rows) {
    found.labels.push_back(within(fmt::format("line {}", row.line), [&] {
      const std::string_view cell = row.cell(column);
      if (cell.empty())
        fail("its label is missing: {}", excerpt(fmt::to_string(fmt::join(row.cells, ", "))));
      // A separator without quotes, or a column without a heading, moves the label to the right.
      if (table.header.line != 0 && row.cells.size() > table.header.cells.size() &&
          classes.knows(row.cell(column + 1))) {
        fail("it has {} cells under {} headings, so its label could be {} or {}", row.cells.size(),
             table.header.cells.size(), excerpt(cell), excerpt(row.cell(column + 1)));
      }
      ClassesBy& tie = found.classes_by;
      if (tie == ClassesBy::name && !classes.find(cell)) tie = ClassesBy::number;
      return sorted || order.from_one ? order.labels.at(std::string(cell)) : classes.parse(cell);
    }));
  }
  return found;
}

/// Another column of classes is a rival, unless the one headed "label" tells as many apart.
void add_rival_column(LabelTable& table, std::size_t column, bool stated,
                      const ClassIndex& classes) try {
  const LabelReadings other = labels_in(table, column, classes);
  const auto kinds = [](const LabelReadings& found) {
    return std::set(found.labels.begin(), found.labels.end()).size();
  };
  LabelReadings& taken = table.by_row;
  const bool names_them =
      other.classes_by < taken.classes_by && label_heading_rank(table.header.cell(column)) > 0;
  if (names_them && other.labels != taken.labels)
    taken.doubt = fmt::format("{} names other classes", table.name_of(column));
  if (stated && !names_them && kinds(other) <= kinds(taken)) return;
  taken.rivals.push_back(
      {other.labels,
       fmt::format(R"({} holds them. Let it alone be headed "label")", table.name_of(column))});
} catch (const InputError&) {
  return;  // Not all of it is classes.
}

}  // namespace

std::string LabelTable::name_of(std::size_t column) const {
  const std::string_view heading = header.cell(column);
  return fmt::format("column {}", heading.empty() ? std::to_string(column + 1) : excerpt(heading));
}

std::vector<std::string> LabelTable::cells_in(std::size_t column) const {
  std::vector<std::string> cells;
  cells.reserve(rows.size());
  for (const TableRow& row : rows) cells.emplace_back(row.cell(column));
  return cells;
}

LabelTable parse_label_table(std::string_view text, const ClassIndex& classes,
                             const LabelledImages& images, bool only_headed) {
  LabelTable table{.rows = split_table(text, classes)};
  std::vector<std::size_t>& columns = table.other_columns;
  for (const TableRow& row : table.rows) {
    while (columns.size() < row.cells.size()) columns.push_back(columns.size());
  }
  const std::optional<TableHeader> header = find_label_heading(table.rows, classes);
  if (header) {
    take_header(table, header->row);
  } else if (take_one_hot(table, classes) || only_headed) {
    return table;
  } else {
    take_unknown_header(table, classes, images);
  }
  const std::size_t taken = header ? header->label_column : column_of_classes(table, classes);
  table.by_row = labels_in(table, taken, classes);
  if (columns.size() > 1) table.by_row.how.insert(0, table.name_of(taken) + ", ");
  std::erase(columns, taken);
  const bool stated = lower_case(table.header.cell(taken)).starts_with("label");
  for (const std::size_t column : columns) {
    if (holds_classes(table, column, classes)) add_rival_column(table, column, stated, classes);
  }
  std::erase_if(columns, [&](std::size_t column) {
    return label_heading_rank(table.header.cell(column)) > 0;
  });
  return table;
}

}  // namespace cnn
