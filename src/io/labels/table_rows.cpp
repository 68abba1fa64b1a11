#include "io/labels/table_rows.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/images/picture_folder.hpp"
#include "json/json.hpp"

namespace cnn {
namespace {

constexpr char no_separator = '\0';
/// In the order that settles a tie: names and decimal numbers may hold commas, and anything spaces.
constexpr std::array separators{no_separator, '\t', ';', '|', ',', ' '};
constexpr std::size_t sampled_rows = 200;
constexpr std::size_t sampled_bytes = 4 * limits::line_bytes;

// Headings, most telling first.
constexpr std::array label_headings{
    "label",   "labels",     "truelabel", "trueclass",  "groundtruth",  "ytrue",
    "class",   "classid",    "classname", "target",     "category",     "labelname",
    "labelid", "classlabel", "classidx",  "classindex", "categoryname", "categoryid",
    "targets", "truth",      "synset",    "wnid"};

constexpr std::array key_headings{"file",      "filename", "filepath", "path", "image",
                                  "imagename", "imageid",  "id",       "index"};

/// Without case, spaces or punctuation.
std::string plain_heading(std::string_view heading) {
  std::string plain = lower_case(heading);
  std::erase_if(plain, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return plain;
}

int rank_among(std::span<const char* const> headings, std::string_view heading) {
  return static_cast<int>(headings.end() - std::ranges::find(headings, plain_heading(heading)));
}

/// As in "my cat.png sea green", where a file's name and a class's may hold spaces themselves.
std::vector<std::string> cells_between_spaces(std::string_view line, const ClassIndex& classes) {
  std::vector<std::string> words = split_words(line);
  if (words.size() < 3) return words;
  const auto joined = [](auto first, auto last) {
    return fmt::to_string(fmt::join(first, last, " "));
  };
  auto file = std::ranges::find_if(
      words, [](const std::string& word) { return is_named_as_picture(word); });
  if (file >= words.end() - 1) file = words.begin();
  std::vector<std::string> cells{joined(words.begin(), file + 1), joined(file + 1, words.end())};
  if (!classes.knows(cells.back())) {
    cells.pop_back();
    cells.insert(cells.end(), file + 1, words.end());
  }
  return cells;
}

void check_cell_count(std::size_t cells) {
  if (cells > limits::table_cells)
    fail("it has more cells than the limit of {}", limits::table_cells);
}

/// Stops early at a quote that is never closed, and then leaves a last row without cells.
std::vector<TableRow> read_rows(std::string_view text, char separator, const ClassIndex& classes,
                                std::size_t most) {
  std::vector<TableRow> rows;
  for (std::size_t line = 1, width = 0; !text.empty() && rows.size() < most;) {
    const std::string_view first = text.substr(0, text.find('\n'));
    // Without the space it may be a spreadsheet's "#N/A", and skipping that would shift the rest.
    if (trim(first) == "#" || trim(first).starts_with("# ")) text.remove_prefix(first.size());
    const std::string_view start = text;
    rows.push_back({line, take_row(text, separator == ' ' ? no_separator : separator)});
    std::vector<std::string>& cells = rows.back().cells;
    if (cells.empty()) break;
    line += std::ranges::count(start.substr(0, start.size() - text.size()), '\n');
    if (separator == ' ') cells = cells_between_spaces(cells.front(), classes);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    cells.shrink_to_fit();
    width = std::max(width, cells.size());
    if (cells.empty()) rows.pop_back();
    check_cell_count(rows.size() * width);
  }
  return rows;
}

/// How well a separator explains the first rows: a header that labels follow counts most.
std::size_t merit_of(char separator, std::string_view text, const ClassIndex& classes) {
  const std::vector<TableRow> rows = read_rows(text, separator, classes, sampled_rows);
  std::size_t merit = std::ranges::count_if(rows, [&](const TableRow& row) {
    return std::ranges::any_of(
        row.cells, [&](const std::string& cell) { return looks_like_label(cell, classes); });
  });
  // A title such as "My labels" is no header.
  const auto header = separator == ' ' ? std::nullopt : find_label_heading(rows, classes);
  if (header) merit += header->followed_by_label ? sampled_rows : 1;
  return merit;
}

/// A header of all the keys, and a row for each line's object.
std::vector<TableRow> rows_of_json_lines(std::string_view text) {
  std::vector<TableRow> rows{{.line = 1}};
  std::map<std::string, std::size_t> columns;
  for (const Line& line : split_lines(text)) {
    const Json object = within(line.place(), [&] { return parse_json(line.text); });
    if (!object.is_object() || object.empty()) fail("{}: expected an object", line.place());
    TableRow row{line.number};
    for (const auto& [key, value] : object.items()) {
      const auto [column, is_new] = columns.emplace(key, columns.size());
      if (is_new) rows.front().cells.push_back(key);
      row.cells.resize(columns.size());
      row.cells[column->second] = value.is_string() ? to_text(value) : dump_json(value);
    }
    rows.push_back(std::move(row));
    check_cell_count(rows.size() * columns.size());
  }
  return rows;
}

}  // namespace

std::vector<TableRow> split_table(std::string_view text, const ClassIndex& classes) {
  if (trim(text).starts_with('{')) return rows_of_json_lines(text);
  const std::string_view sample = text.substr(0, sampled_bytes);
  const char separator = std::ranges::max(
      separators, {}, [&](char candidate) { return merit_of(candidate, sample, classes); });
  check_cell_count(std::ranges::count(text, separator));  // Before any memory goes to them.
  std::vector<TableRow> rows = read_rows(text, separator, classes, limits::text_lines);
  if (!rows.empty() && rows.back().cells.empty())
    fail("line {}: a quote is never closed", rows.back().line);
  return rows;
}

bool looks_like_label(std::string_view cell, const ClassIndex& classes) {
  return parse_number<double>(cell) || classes.knows(cell);
}

int label_heading_rank(std::string_view heading) { return rank_among(label_headings, heading); }

int key_heading_rank(std::string_view heading) { return rank_among(key_headings, heading); }

std::optional<TableHeader> find_label_heading(std::span<const TableRow> rows,
                                              const ClassIndex& classes) {
  std::optional<TableHeader> first;
  for (std::size_t row = 0; row < std::min(rows.size(), sampled_rows); ++row) {
    const std::vector<std::string>& cells = rows[row].cells;
    if (cells.empty() || (cells.size() == 1 && looks_like_label(cells.front(), classes))) break;
    const auto heading = std::ranges::max_element(cells, {}, label_heading_rank);
    if (label_heading_rank(*heading) == 0 || classes.knows(*heading)) continue;
    const auto column = static_cast<std::size_t>(heading - cells.begin());
    if (row + 1 < rows.size() && looks_like_label(rows[row + 1].cell(column), classes))
      return TableHeader{row, column, true};
    if (!first) first = TableHeader{row, column, false};
  }
  return first;
}

}  // namespace cnn
