#include "io/labels/label_table.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "io/file/file_error.hpp"

namespace cnn {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view separators = ",;\t|";
constexpr char no_separator = '\n';

// Column titles, most telling first, without case, spaces or punctuation.
constexpr std::array label_titles{"label",     "labels", "class",   "classid",
                                  "classname", "target", "category"};
constexpr std::array key_titles{"file",      "filename", "filepath", "path", "image",
                                "imagename", "imageid",  "id",       "index"};

struct Columns {
  char separator = no_separator;
  std::size_t label = 0;
  std::optional<std::size_t> key;  ///< The column that says which image a row is about.
};

struct Row {
  std::string key;
  int label = 0;
  const Line* line = nullptr;
};

std::optional<std::size_t> find_column(std::vector<std::string> cells,
                                       std::span<const char* const> titles) {
  for (std::string& cell : cells) {
    cell = lower_case(cell);
    std::erase_if(cell, [](char letter) { return letter < 'a' || letter > 'z'; });
  }
  for (const char* title : titles) {
    const auto found = std::ranges::find(cells, title);
    if (found != cells.end()) return found - cells.begin();
  }
  return std::nullopt;
}

char separator_of(const Line& line) {
  for (const char separator : separators) {
    if (split_cells(line.text, separator).size() > 1) return separator;
  }
  return no_separator;
}

bool is_label(const std::string& cell, const ClassIndex& classes) {
  return classes.find(cell) || parse_number<double>(cell);
}

/// Drops the header from `lines`, with any title above it. Without a header, a line is a label.
Columns take_header(std::span<const Line>& lines, const ClassIndex& classes) {
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const char separator = separator_of(lines[index]);
    const auto cells = split_cells(lines[index].text, separator);
    if (cells.size() == 1 && is_label(cells.front(), classes)) break;
    if (const auto label = find_column(cells, label_titles)) {
      lines = lines.subspan(index + 1);
      return {separator, *label, find_column(cells, key_titles)};
    }
  }
  return {};
}

std::optional<Row> parse_row(const Line& line, const Columns& columns, const ClassIndex& classes) {
  auto cells = split_cells(line.text, columns.separator);
  if (std::ranges::all_of(cells, &std::string::empty)) return std::nullopt;
  if (columns.separator == no_separator && separator_of(line) != no_separator &&
      !classes.find(cells.front())) {
    fail("{} has several columns, so the table needs a header such as file,label or id,label",
         excerpt(line.text));
  }
  cells.resize(std::max(columns.label, columns.key.value_or(0)) + 1);
  if (cells[columns.label].empty()) fail("its label is missing");
  return Row{columns.key ? cells[*columns.key] : "", classes.parse(cells[columns.label]), &line};
}

std::vector<Row> parse_rows(std::span<const Line> lines, const ClassIndex& classes) {
  const Columns columns = take_header(lines, classes);
  std::vector<Row> rows;
  for (const Line& line : lines) {
    // Without the space it may be a spreadsheet's "#N/A", and skipping that would shift the rest.
    if (line.text == "#" || line.text.starts_with("# ")) continue;
    const auto row = within(line.place(), [&] { return parse_row(line, columns, classes); });
    if (row) rows.push_back(*row);
  }
  return rows;
}

/// "/a/b.png" is also "a/b.png" and "b.png", and each of those without its extension.
std::vector<std::string> spellings_of(const fs::path& picture) {
  std::vector<std::string> spellings;
  if (picture.empty()) return spellings;
  const std::string full = fs::absolute(picture).lexically_normal().string();
  const std::size_t extension = picture.extension().string().size();
  for (std::string_view tail = full;; tail.remove_prefix(tail.find('/') + 1)) {
    spellings.emplace_back(tail);
    spellings.emplace_back(tail.substr(0, tail.size() - extension));
    if (tail.find('/') == std::string_view::npos) return spellings;
  }
}

/// Empty if the rows name none of the pictures.
std::vector<int> match_by_name(std::span<const Row> rows, std::span<const fs::path> pictures) {
  std::multimap<std::string, const Row*> by_name;
  for (const Row& row : rows) {
    std::string name = row.key;
    std::ranges::replace(name, '\\', '/');
    by_name.emplace(fs::path(name).lexically_normal().string(), &row);
  }
  std::vector<int> labels;
  std::map<const Row*, fs::path> owners;
  const fs::path* unnamed = nullptr;
  for (const fs::path& picture : pictures) {
    const auto spellings = spellings_of(picture);
    const auto name = std::ranges::find_if(
        spellings, [&](const std::string& spelling) { return by_name.contains(spelling); });
    if (name == spellings.end()) {
      if (unnamed == nullptr) unnamed = &picture;
      continue;
    }
    const auto [first, last] = by_name.equal_range(*name);
    const Row& row = *first->second;
    if (std::any_of(first, last,
                    [&](const auto& other) { return other.second->label != row.label; })) {
      fail("{}: a later row gives {} another label", row.line->place(), excerpt(row.key));
    }
    if (const fs::path& owner = owners.emplace(&row, picture).first->second; owner != picture) {
      fail("{}: {} could mean {} or {}", row.line->place(), excerpt(row.key), owner.string(),
           picture.string());
    }
    labels.push_back(row.label);
  }
  const bool numbered = parse_whole_number(rows.front().key).has_value();
  if (unnamed != nullptr && !(labels.empty() && numbered)) {
    fail("no row names the picture {}", excerpt(unnamed->string()));
  }
  return labels;
}

/// Ids number the images from 0 or from 1, and the rows may come in any order.
void sort_by_id(std::vector<Row>& rows) {
  const auto id_of = [](const Row& row) { return parse_whole_number(row.key); };
  if (std::ranges::none_of(rows, [&](const Row& row) { return id_of(row).has_value(); })) return;
  std::ranges::stable_sort(rows, {}, id_of);
  int expected = id_of(rows.front()) == 1 ? 1 : 0;
  for (const Row& row : rows) {
    if (id_of(row) != expected) {
      fail("{}: expected the id {}, found {}; ids count the images from 0 or 1, once each",
           row.line->place(), expected, excerpt(row.key));
    }
    ++expected;
  }
}

}  // namespace

std::vector<int> parse_label_table(std::span<const Line> lines, const ClassIndex& classes,
                                   std::size_t count, std::span<const fs::path> pictures) {
  std::vector<Row> rows = parse_rows(lines, classes);
  if (!pictures.empty() &&
      std::ranges::any_of(rows, [](const Row& row) { return !row.key.empty(); })) {
    std::vector<int> labels = match_by_name(rows, pictures);
    if (!labels.empty()) return labels;
  }
  if (rows.size() < count) fail("expected at least {} labels, found {}", count, rows.size());
  sort_by_id(rows);
  std::vector<int> labels(count);
  std::ranges::transform(std::span(rows).first(count), labels.begin(), &Row::label);
  return labels;
}

}  // namespace cnn
