#include "io/labels/row_matching.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_map>

#include "core/fail.hpp"
#include "io/file/text.hpp"
#include "io/images/picture_folder.hpp"

namespace cnn {
namespace {

/// Makes "007" and "7.0" a "7".
std::string plain_id(std::string_view text) {
  std::optional<std::int64_t> id = parse_number<long long>(text);
  if (!id) id = parse_whole_number(text);
  return id ? std::to_string(*id) : std::string(text);
}

/// How a cell may name a picture, in the order in which they are tried. It may have been converted
/// or moved since the table was made.
enum class Spelling { exact, loose, number, moved };

std::string spelt(std::string path, Spelling spelling) {
  std::ranges::replace(path, '\\', '/');
  if (path.find("./") != std::string::npos || path.find("//") != std::string::npos)
    path = std::filesystem::path(path).lexically_normal().generic_string();
  if (spelling == Spelling::exact) return path;
  if (spelling == Spelling::number) return plain_id(path);
  return folded(is_named_as_picture(path) ? path.substr(0, path.rfind('.')) : path);
}

/// The rows of the pictures, up to the first that has none. "/a/b7.png" answers to "a/b7.png" and
/// "b7.png" too, and its number is 7.
std::vector<std::size_t> look_up(std::span<const std::filesystem::path> pictures,
                                 const LabelTable& table, std::size_t column, Spelling spelling) {
  std::vector<std::string> keys = table.cells_in(column);
  for (std::string& key : keys) key = spelt(key, spelling);
  const std::size_t dropped = spelling == Spelling::moved ? shared_folders(keys) : 0;
  std::unordered_multimap<std::string_view, std::size_t> rows_by_key;
  for (std::size_t row = 0; row < keys.size(); ++row)
    rows_by_key.emplace(std::string_view(keys[row]).substr(dropped), row);
  std::unordered_map<std::size_t, const std::filesystem::path*> owners;
  std::vector<std::size_t> rows;
  for (const std::filesystem::path& picture : pictures) {
    if (picture.empty()) break;
    const std::string stem = picture.stem().string();
    std::string name =
        spelt(spelling == Spelling::number ? stem.substr(stem.find_last_not_of(decimal_digits) + 1)
                                           : absolute(picture).string(),
              spelling);
    while (!rows_by_key.contains(name) && name.find('/') != std::string::npos)
      name.erase(0, name.find('/') + 1);
    const auto [first, last] = rows_by_key.equal_range(name);
    if (first == last || name.empty()) break;
    const std::size_t row = first->second;
    const auto differs = [&](const auto& other) {
      return table.by_row.labels[other.second] != table.by_row.labels[row];
    };
    if (std::any_of(first, last, differs))
      fail("line {}: another row gives {} another label", table.rows[row].line, excerpt(name));
    if (const auto* owner = owners.emplace(row, &picture).first->second; *owner != picture) {
      fail("line {}: {} could mean {} or {}", table.rows[row].line, excerpt(name), owner->string(),
           picture.string());
    }
    rows.push_back(row);
  }
  return rows;
}

/// How a column can say which image a row is for, from the weakest way to the strongest.
enum class KeyKind { sorting, position, count, picture_number, picture_name };

struct Keying {
  KeyKind kind = KeyKind::position;
  int heading_rank = 0;
  bool shuffled = false;  ///< A count in the rows' own order may be no more than their numbers.
  LabelReadings matched;

  [[nodiscard]] auto strength() const { return std::tuple(kind, heading_rank, shuffled); }
};

/// Gathers every way that a table's columns offer.
struct RowMatcher {
  const LabelTable* table;
  LabelledImages images;
  std::vector<Keying> ways;
  std::string failure;  ///< Of a column that is plainly meant to name the pictures.
  std::string doubt;

  [[nodiscard]] bool has(KeyKind kind) const {
    return std::ranges::count(ways, kind, &Keying::kind) > 0;
  }

  void add_order(KeyKind kind, int rank, const std::vector<std::string>& keys,
                 std::string_view how) {
    std::vector<std::size_t> order(keys.size());
    for (std::size_t row = 0; const std::size_t place : ranks_of(keys)) order[place] = row++;
    if (kind == KeyKind::sorting) order.resize(images.wanted());
    LabelReadings rows = readings_at(table->by_row, order);
    rows.how += how;
    if (kind != KeyKind::sorting) rows = match_in_order(rows, images);
    ways.push_back({kind, rank, !std::ranges::is_sorted(order), std::move(rows)});
  }

  /// Returns the place of the first picture that has no row.
  std::size_t add_names(std::size_t column, int rank, bool numeric) {
    std::size_t found = 0;
    for (const Spelling spelling :
         {Spelling::exact, Spelling::loose, numeric ? Spelling::number : Spelling::moved}) {
      const auto rows = look_up(images.pictures.first(images.wanted()), *table, column, spelling);
      found = std::max(found, rows.size());
      if (found < images.wanted()) continue;
      LabelReadings matched = readings_at(table->by_row, rows);
      matched.how += fmt::format("by the {} in {}", numeric ? "files' numbers" : "file names",
                                 table->name_of(column));
      if (spelling == Spelling::moved) matched.doubt = "its rows name pictures in another folder";
      ways.push_back(
          {numeric ? KeyKind::picture_number : KeyKind::picture_name, rank, false, matched});
      break;
    }
    return found;
  }

  void try_names(std::size_t column, bool numeric, bool counts, bool distinct) {
    const int rank = key_heading_rank(table->header.cell(column));
    const std::size_t files = std::ranges::count_if(table->cells_in(column), is_named_as_picture);
    const bool meant = 2 * files > table->rows.size() || (rank > 0 && !numeric);
    try {
      const std::size_t found = add_names(column, rank, numeric);
      // A few numbers may match by chance, and a count from 0 matches all but the last of 1 to n.
      const bool begun =
          counts ? rank > 0 && found > 1 && found + 1 < images.wanted()
                 : distinct && found > (numeric && rank == 0 ? std::size_t{2} : std::size_t{0});
      if (found == images.wanted() || (!meant && !begun)) return;
      const std::string picture = images.pictures[found].string();
      failure =
          fmt::format("no row names the picture {} in {}",
                      picture.empty() ? std::to_string(found) : picture, table->name_of(column));
    } catch (const InputError& error) {
      if (meant || (rank > 0 && !counts)) failure = error.what();
    }
  }

  void try_column(std::size_t column) {
    const std::vector<std::string> cells = table->cells_in(column);
    const std::string name = table->name_of(column);
    const int rank = key_heading_rank(table->header.cell(column));
    std::vector<std::string> natural;
    std::set<std::int64_t> ids;
    bool numeric = true;
    for (const std::string& cell : cells) {
      natural.push_back(natural_key(plain_id(cell)));
      const auto id = parse_number<std::int64_t>(plain_id(cell));
      if (id) ids.insert(*id);
      numeric &= id.has_value();
    }
    const bool counts = ids.size() == cells.size() && (*ids.begin() == 0 || *ids.begin() == 1) &&
                        *ids.rbegin() - *ids.begin() == std::ssize(ids) - 1;
    const bool distinct = 2 * std::set(cells.begin(), cells.end()).size() > cells.size();
    if (!images.pictures.empty()) try_names(column, numeric, counts, distinct);
    if (cells.size() < images.wanted() || has(KeyKind::picture_name)) return;
    if (counts) {
      return add_order(KeyKind::count, rank, natural,
                       fmt::format("by {}, which counts the images from {}", name, *ids.begin()));
    }
    if (rank > 0 && !ids.empty())
      doubt = fmt::format("the ids in {} do not count the images from 0 or 1, once each", name);
    if (!distinct) return;
    add_order(KeyKind::sorting, 0, natural, "in the order of " + name);
    add_order(KeyKind::sorting, 0, cells, "in the text order of " + name);
  }
};

/// Adds the orders in which a script may have met the pictures.
void add_picture_orders(const LabelReadings& rows, const LabelledImages& images,
                        LabelReadings& matched) {
  std::vector<std::string> paths;
  std::vector<std::string> listed;
  std::unordered_map<std::string, std::size_t> places;
  for (const std::filesystem::path& picture : images.pictures) {
    paths.push_back(picture.generic_string());
    if (std::error_code ignored; places.emplace(picture.parent_path().string(), 0).second) {
      for (const auto& entry : std::filesystem::directory_iterator(picture.parent_path(), ignored))
        places.emplace(entry.path().generic_string(), places.size());
    }
    listed.push_back(fmt::format("{:020}", places[paths.back()]));
  }
  for (const auto& [keys, order] :
       {std::pair(&paths, "text order, with 10 before 2"),
        std::pair(&listed, "the order that the system lists them in")}) {
    matched.rivals.push_back(
        {readings_at(rows, ranks_of(*keys)).labels,
         fmt::format("they follow the pictures in {}. Name each label's picture, in a table",
                     order)});
  }
}

}  // namespace

LabelReadings match_in_order(const LabelReadings& rows, const LabelledImages& images) {
  const std::size_t offered = rows.labels.size();
  const std::size_t wanted = images.wanted();
  if (offered < wanted) fail("expected at least {} labels, found {}", wanted, offered);
  LabelReadings matched = readings_at(rows, places_from(0, wanted));
  if (!images.pictures.empty()) add_picture_orders(rows, images, matched);
  if (offered <= images.total) return matched;

  const std::string surplus = fmt::format("{} labels for {} images", offered, images.total);
  const bool in_doubt = images.count == 0 && !images.are_raw_floats;
  if (in_doubt)
    matched.doubt = "there are " + surplus + ", so one may be a header or lack its image";
  matched.rivals.push_back({readings_at(rows, places_from(1, wanted)).labels,
                            "the first of the " + surplus + " is a header. Remove it"});
  matched.rivals.push_back({readings_at(rows, places_from(offered - images.total, wanted)).labels,
                            "the last of the " + surplus + " are meant. Remove the surplus",
                            in_doubt});
  return matched;
}

LabelReadings match_rows(const LabelTable& table, const LabelledImages& images) {
  RowMatcher matcher{&table, images};
  std::vector<Keying>& ways = matcher.ways;
  if (table.rows.empty()) fail("it has no labels");
  for (const std::size_t column : table.other_columns) matcher.try_column(column);
  const bool named = matcher.has(KeyKind::picture_name) || matcher.has(KeyKind::picture_number);
  if (!named && !matcher.failure.empty()) fail("{}", matcher.failure);
  if (!named || table.rows.size() >= images.wanted())
    matcher.add_order(KeyKind::position, 0, std::vector<std::string>(table.rows.size()),
                      "by position");

  std::ranges::stable_sort(ways, std::greater(), &Keying::strength);
  const Keying& best = ways.front();
  LabelReadings matched = best.matched;
  if (!named && !matcher.doubt.empty()) matched.doubt = matcher.doubt;
  for (const Keying& other : ways) {
    if (best.kind == KeyKind::picture_name && other.kind != best.kind) break;
    if (other.matched.labels == matched.labels) continue;
    const std::string reading = fmt::format("they are read so: {}", other.matched.how);
    matched.rivals.push_back({other.matched.labels, reading + ". Leave the table only that order"});
    if (other.strength() == best.strength()) matched.doubt = "they differ if " + reading;
  }
  return matched;
}

}  // namespace cnn
