#include "io/labels/table_rows.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/images/picture_folder.hpp"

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
  std::erase_if(plain, [](char letter) { return letter < 'a' || letter > 'z'; });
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

class RowReader {
 public:
  RowReader(std::string_view text, char separator, const ClassIndex& classes)
      : rest_(text), separator_(separator), classes_(&classes) {}

  /// Stops early at a quote that is never closed.
  std::vector<TableRow> read(std::size_t most) {
    std::vector<TableRow> rows;
    std::size_t width = 0;
    while (!rest_.empty() && rows.size() < most) {
      skip_comment();
      const std::string_view start = rest_;
      TableRow row{line_, take_row(rest_, separator_ == ' ' ? no_separator : separator_)};
      if (row.cells.empty()) {
        open_quote_ = line_;
        break;
      }
      line_ += std::ranges::count(start.substr(0, start.size() - rest_.size()), '\n');
      if (separator_ == ' ') row.cells = cells_between_spaces(row.cells.front(), *classes_);
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (row.cells.empty()) continue;
      row.cells.shrink_to_fit();
      width = std::max(width, row.cells.size());
      rows.push_back(std::move(row));
      check_cell_count(rows.size() * width);
    }
    return rows;
  }

  /// The line of the row at which reading stopped early.
  [[nodiscard]] std::optional<std::size_t> open_quote() const { return open_quote_; }

 private:
  void skip_comment() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    // Without the space it may be a spreadsheet's "#N/A", and skipping that would shift the rest.
    if (trim(line) == "#" || trim(line).starts_with("# ")) rest_.remove_prefix(line.size());
  }

  std::string_view rest_;
  char separator_;
  const ClassIndex* classes_;
  std::size_t line_ = 1;
  std::optional<std::size_t> open_quote_;
};

/// How well a separator explains the first rows: a header that labels follow counts most.
std::size_t merit_of(char separator, std::string_view text, const ClassIndex& classes) {
  const std::vector<TableRow> rows = RowReader(text, separator, classes).read(sampled_rows);
  std::size_t merit = std::ranges::count_if(rows, [&](const TableRow& row) {
    return std::ranges::any_of(
        row.cells, [&](const std::string& cell) { return looks_like_label(cell, classes); });
  });
  // A title such as "My labels" is no header.
  const auto header = separator == ' ' ? std::nullopt : find_label_heading(rows, classes);
  if (header) merit += header->followed_by_label ? sampled_rows : 1;
  return merit;
}

}  // namespace

std::vector<TableRow> split_table(std::string_view text, const ClassIndex& classes) {
  const std::string_view sample = text.substr(0, sampled_bytes);
  const char separator = std::ranges::max(
      separators, {}, [&](char candidate) { return merit_of(candidate, sample, classes); });
  check_cell_count(std::ranges::count(text, separator));  // Before any memory goes to them.
  RowReader reader(text, separator, classes);
  std::vector<TableRow> rows = reader.read(limits::text_lines);
  if (const auto line = reader.open_quote()) fail("line {}: a quote is never closed", *line);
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
    if (cells.size() == 1 && looks_like_label(cells.front(), classes)) break;
    const auto heading = std::ranges::max_element(cells, {}, label_heading_rank);
    // "class3.png" is a picture, and "class_3" may be a class.
    if (label_heading_rank(*heading) == 0 || classes.knows(*heading)) continue;
    const auto column = static_cast<std::size_t>(heading - cells.begin());
    if (row + 1 < rows.size() && looks_like_label(rows[row + 1].cell(column), classes))
      return TableHeader{row, column, true};
    if (!first) first = TableHeader{row, column, false};
  }
  return first;
}

}  // namespace cnn
