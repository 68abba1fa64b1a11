#include "io/labels/row_matching.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/fail.hpp"
#include "io/file/text.hpp"
#include "io/labels/key_columns.hpp"

namespace cnn {
namespace {

/// Removes the folders that all the paths start with.
void drop_shared_folders(std::vector<std::string>& paths) {
  std::string_view shared = paths.front();
  for (const std::string& path : paths)
    shared = shared.substr(0, std::ranges::mismatch(shared, path).in1 - shared.begin());
  const std::size_t length = shared.rfind('/') + 1;
  for (std::string& path : paths) path.erase(0, length);
}

class RowMatcher {
 public:
  RowMatcher(const LabelTable& table, const LabelledImages& images)
      : table_(&table), images_(images), names_(images.pictures) {}

  [[nodiscard]] MatchedLabels match() const {
    const auto keys = rank_key_columns(*table_, names_, !images_.pictures.empty());
    const KeyColumn best = keys.empty() ? KeyColumn() : keys.front();
    MatchedLabels matched = match_by(best);
    if (best.kind != KeyKind::none && keys.size() > 1 && are_rivals(best, keys[1]) &&
        match_by(keys[1]).labels != matched.labels) {
      fail("{} and {} both tell which image a row is for, and they disagree; remove one",
           table_->name_of(best.index), table_->name_of(keys[1].index));
    }
    if (best.kind == KeyKind::picture_name || (best.kind != KeyKind::none && best.shuffled))
      return matched;
    for (const KeyColumn& unused : keys) {
      if (!unused.shuffled || (best.kind != KeyKind::none && !unused.counts)) continue;
      matched.warnings.push_back(fmt::format(
          "its rows are matched {}, though {} has them in another order; check that the images "
          "are in the order of the rows",
          matched.how, table_->name_of(unused.index)));
      break;
    }
    return matched;
  }

 private:
  /// The labels of the pictures up to the first that no row names.
  using Lookup = std::vector<int>;

  [[nodiscard]] MatchedLabels match_by(const KeyColumn& key) const {
    switch (key.kind) {
      case KeyKind::picture_name:
      case KeyKind::other_names:
        return by_name(key.index);
      case KeyKind::picture_number:
        return by_number(key);
      case KeyKind::count:
      case KeyKind::broken_count:
        return by_count(key);
      case KeyKind::none:
        break;
    }
    require_enough_rows();
    std::vector<int> labels = table_->labels;
    labels.resize(images_.wanted());
    return {labels, "by position"};
  }

  [[nodiscard]] MatchedLabels by_name(std::size_t column) const {
    MatchedLabels matched{.how = "by the file names in " + table_->name_of(column)};
    std::vector<std::string> paths = keys_in(column, normal_path);
    matched.labels =
        look_up(column, paths, [&](std::size_t image) { return spellings_of(picture(image)); });
    if (const std::size_t unnamed = matched.labels.size(); unnamed < images_.wanted()) {
      // The pictures may have been moved or converted since the table was made.
      drop_shared_folders(paths);
      std::ranges::transform(paths, paths.begin(), loose_path);
      matched.labels = look_up(column, paths, [&](std::size_t image) {
        std::vector<std::string> spellings = spellings_of(picture(image));
        std::ranges::transform(spellings, spellings.begin(), loose_path);
        return spellings;
      });
      require_all_named(column, matched.labels);
      matched.warnings.push_back(fmt::format(
          "no row names {} exactly, so case, extensions and the folder that all rows share are "
          "ignored",
          picture(unnamed).string()));
    }
    return matched;
  }

  [[nodiscard]] MatchedLabels by_number(const KeyColumn& key) const {
    const std::string column = table_->name_of(key.index);
    MatchedLabels matched{.how = fmt::format("by {}, as the numbers in the files' names", column)};
    const auto ids = keys_in(
        key.index, [](std::string_view cell) { return std::to_string(parse_id(cell).value()); });
    matched.labels = look_up(key.index, ids, [&](std::size_t image) {
      return std::vector{std::to_string(names_.numbers()[image])};
    });
    require_all_named(key.index, matched.labels);
    if (key.counts && !names_.are_bare_numbers() && by_count(key).labels != matched.labels) {
      matched.warnings.push_back(fmt::format(
          "{} is taken for the numbers in the files' names, but could also count the pictures in "
          "order; a column of file names would leave no doubt",
          column));
    }
    return matched;
  }

  [[nodiscard]] MatchedLabels by_count(const KeyColumn& key) const {
    require_enough_rows();
    const std::string column = table_->name_of(key.index);
    std::vector<std::pair<std::optional<long long>, std::size_t>> order;
    order.reserve(table_->rows.size());
    for (const TableRow& row : table_->rows)
      order.emplace_back(parse_id(row.cell(key.index)), order.size());
    std::ranges::sort(order);
    const int start = order.front().first == 1 ? 1 : 0;
    MatchedLabels matched{.how =
                              fmt::format("by {}, which counts the images from {}", column, start)};
    for (const auto& [id, row] : order) {
      const long long expected = start + std::ssize(matched.labels);
      if (id != expected) {
        fail(
            "line {}: expected the id {} in {}, found {}; ids count the images from 0 or 1, once "
            "each",
            table_->rows[row].line, expected, column, excerpt(table_->rows[row].cell(key.index)));
      }
      matched.labels.push_back(table_->labels[row]);
    }
    matched.labels.resize(images_.wanted());
    if (key.shuffled && key.heading_rank == 0 && !table_->header.cell(key.index).empty()) {
      matched.warnings.push_back(fmt::format(
          "{} is taken to count the images; remove it to match the rows by position", column));
    }
    return matched;
  }

  [[nodiscard]] std::vector<std::string> keys_in(std::size_t column, auto key_of) const {
    std::vector<std::string> keys;
    keys.reserve(table_->rows.size());
    for (const TableRow& row : table_->rows) keys.push_back(key_of(row.cell(column)));
    return keys;
  }

  /// `keys` has one for each row. The first of an image's `spellings` that is a key finds its row.
  [[nodiscard]] Lookup look_up(std::size_t column, const std::vector<std::string>& keys,
                               auto spellings) const {
    struct Entry {
      std::size_t row = 0;
      bool contradicted = false;
      const std::filesystem::path* owner = nullptr;
    };
    std::unordered_map<std::string_view, Entry> entries;
    for (std::size_t row = 0; row < keys.size(); ++row) {
      Entry& entry = entries.emplace(keys[row], Entry{row}).first->second;
      entry.contradicted |= table_->labels[entry.row] != table_->labels[row];
    }
    Lookup labels;
    for (std::size_t image = 0; image < images_.wanted(); ++image) {
      const std::vector<std::string> names = spellings(image);
      const auto name = std::ranges::find_if(
          names, [&](const std::string& spelling) { return entries.contains(spelling); });
      if (name == names.end()) break;
      Entry& entry = entries.at(*name);
      const TableRow& row = table_->rows[entry.row];
      if (entry.contradicted)
        fail("line {}: a later row gives {} another label", row.line, excerpt(row.cell(column)));
      if (entry.owner != nullptr && *entry.owner != picture(image)) {
        fail("line {}: {} could mean {} or {}", row.line, excerpt(row.cell(column)),
             entry.owner->string(), picture(image).string());
      }
      entry.owner = &picture(image);
      labels.push_back(table_->labels[entry.row]);
    }
    return labels;
  }

  void require_all_named(std::size_t column, const Lookup& labels) const {
    if (labels.size() == images_.wanted()) return;
    const std::filesystem::path& unnamed = picture(labels.size());
    if (unnamed.empty())
      fail("{} names pictures, but image {} is none", table_->name_of(column), labels.size());
    fail("no row names the picture {} in {}", unnamed.string(), table_->name_of(column));
  }

  void require_enough_rows() const {
    if (table_->rows.size() < images_.wanted())
      fail("expected at least {} labels, found {}", images_.wanted(), table_->rows.size());
  }

  [[nodiscard]] const std::filesystem::path& picture(std::size_t image) const {
    return images_.pictures[image];
  }

  const LabelTable* table_;
  LabelledImages images_;
  PictureNames names_;
};

}  // namespace

MatchedLabels match_rows(const LabelTable& table, const LabelledImages& images) {
  MatchedLabels matched = RowMatcher(table, images).match();
  if (table.columns > 1)
    matched.how = fmt::format("{}, {}", table.name_of(table.label_column), matched.how);
  matched.warnings.insert(matched.warnings.begin(), table.warnings.begin(), table.warnings.end());
  matched.offered = table.rows.size();
  return matched;
}

}  // namespace cnn
