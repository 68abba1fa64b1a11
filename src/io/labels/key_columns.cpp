#include "io/labels/key_columns.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_set>

#include "io/file/text.hpp"
#include "io/images/picture_folder.hpp"

namespace cnn {
namespace {

/// What the cells of a column are.
struct ColumnSurvey {
  std::size_t rows = 0;
  std::size_t distinct = 0;    ///< Cells that differ, and are neither empty nor fractions.
  std::size_t file_names = 0;  ///< Cells with the extension of a picture.
  std::size_t stems = 0;       ///< Different names of pictures.
  std::vector<long long> ids;  ///< The whole numbers, sorted.
  bool ascending = true;

  [[nodiscard]] bool is_numeric() const { return ids.size() == rows; }
  [[nodiscard]] bool is_run() const {
    return is_numeric() && ids.front() >= 0 && std::ranges::adjacent_find(ids) == ids.end() &&
           ids.back() - ids.front() == std::ssize(ids) - 1;
  }
};

ColumnSurvey survey_column(const LabelTable& table, std::size_t column, const PictureNames& names) {
  ColumnSurvey survey{.rows = table.rows.size()};
  std::unordered_set<std::string_view> cells;
  std::unordered_set<std::string> stems;
  std::string previous;
  for (const TableRow& row : table.rows) {
    const std::string_view cell = row.cell(column);
    const std::optional<long long> id = parse_id(cell);
    if (id) survey.ids.push_back(*id);
    if (cell.empty() || (!id && parse_number<double>(cell) && !names.stem_in(cell))) continue;
    std::string key = natural_key(id ? std::to_string(*id) : cell);
    survey.ascending &= previous <= key;
    previous = std::move(key);
    if (!cells.insert(cell).second) continue;
    if (is_named_as_picture(cell)) ++survey.file_names;
    if (auto stem = names.stem_in(cell)) stems.insert(std::move(*stem));
  }
  survey.distinct = cells.size();
  survey.stems = stems.size();
  std::ranges::sort(survey.ids);
  return survey;
}

/// How many pictures have their number in the column, unless it rather counts them.
std::size_t pictures_numbered(const ColumnSurvey& survey, const KeyColumn& key,
                              const std::vector<long long>& numbers) {
  const std::size_t found = std::ranges::count_if(
      numbers, [&](long long number) { return std::ranges::binary_search(survey.ids, number); });
  if (found == 0) return 0;
  // One counts from 0 and the other from 1.
  const auto [least, most] = std::ranges::minmax(numbers);
  if (key.counts && survey.rows == numbers.size() && least == 1 - survey.ids.front() &&
      most - least == std::ssize(numbers) - 1) {
    return 0;
  }
  const bool by_chance =
      survey.distinct < survey.rows || (!key.counts && 2 * found < numbers.size());
  return key.heading_rank == 0 && by_chance ? 0 : found;
}

KeyColumn judge_column(const LabelTable& table, std::size_t column, const PictureNames& names,
                       bool has_pictures) {
  const ColumnSurvey survey = survey_column(table, column, names);
  KeyColumn key{.index = column,
                .heading_rank = key_heading_rank(table.header.cell(column)),
                .counts = survey.is_run() && survey.ids.front() <= 1,
                .shuffled = !survey.ascending && 2 * survey.distinct > survey.rows};
  const bool headed = key.heading_rank > 0 && survey.distinct > 0;
  if (survey.is_numeric() && !names.numbers().empty()) {
    key.pictures_named = pictures_numbered(survey, key, names.numbers());
    if (key.pictures_named > 0) key.kind = KeyKind::picture_number;
  } else if (survey.stems > 0 &&
             (!survey.is_numeric() || headed || (!key.counts && survey.distinct == survey.rows))) {
    key.pictures_named = survey.stems;
    key.kind = KeyKind::picture_name;
  }
  if (key.kind != KeyKind::none) return key;

  if (has_pictures && (2 * survey.file_names > survey.rows || (headed && survey.ids.empty()))) {
    key.kind = KeyKind::other_names;
  } else if (key.counts) {
    key.kind = KeyKind::count;
  } else if ((headed && !survey.ids.empty()) || (survey.is_run() && key.shuffled)) {
    key.kind = KeyKind::broken_count;
  }
  return key;
}

/// A count in the rows' own order may be no more than their numbers, and so comes last.
auto strength_of(const KeyColumn& key) {
  const bool unexplained_ids = key.kind == KeyKind::broken_count && key.heading_rank > 0;
  return std::tuple(key.pictures_named, unexplained_ids ? KeyKind::count : key.kind,
                    key.heading_rank, key.shuffled && key.kind != KeyKind::picture_name);
}

}  // namespace

std::optional<long long> parse_id(std::string_view cell) {
  if (const auto id = parse_number<long long>(cell)) return id;
  return parse_whole_number(cell);
}

std::vector<KeyColumn> rank_key_columns(const LabelTable& table, const PictureNames& names,
                                        bool has_pictures) {
  std::vector<KeyColumn> keys;
  for (std::size_t column = 0; column < table.columns; ++column) {
    if (column != table.label_column && label_heading_rank(table.header.cell(column)) == 0)
      keys.push_back(judge_column(table, column, names, has_pictures));
  }
  std::ranges::stable_sort(keys, std::greater(), strength_of);
  return keys;
}

bool are_rivals(const KeyColumn& first, const KeyColumn& second) {
  return strength_of(first) == strength_of(second);
}

}  // namespace cnn
