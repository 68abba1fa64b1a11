#include "io/labels/own_labels.hpp"

#include <algorithm>

#include "io/file/text.hpp"
#include "io/labels/labels.hpp"

namespace cnn {
namespace {

/// The name of one folder above each picture.
using FolderLevel = std::vector<std::string>;

/// Each picture's own folder, and the outermost that not all of them share, as in
/// "train/n01443537/images". That one has no name for a picture that lies beside the folders.
std::vector<FolderLevel> levels_above(std::span<const std::filesystem::path> pictures) {
  std::vector<std::string> paths;
  for (const std::filesystem::path& picture : pictures)
    paths.push_back((absolute(picture).lexically_normal().parent_path() / "").generic_string());
  const std::size_t start = shared_folders(paths);
  std::vector<FolderLevel> levels(2);
  for (const std::string& path : paths) {
    levels[0].push_back(std::filesystem::path(path).parent_path().filename().string());
    levels[1].push_back(path.substr(start, path.find('/', start) - start));
  }
  return levels;
}

std::vector<int> labels_at(const FolderLevel& level, const auto& class_of) {
  std::map<std::string_view, int> known;
  std::vector<int> labels(level.size());
  std::ranges::transform(level, labels.begin(), [&](const std::string& name) {
    return known.contains(name) ? known[name] : known[name] = class_of(name);
  });
  return labels;
}

/// The folders as classes in the order of their keys, as a rival.
RivalReading in_order(const FolderLevel& level, std::string (*key_of)(std::string_view),
                      std::string_view order) {
  std::map<std::string, int> places;
  for (const std::string& name : std::set(level.begin(), level.end())) places[key_of(name)];
  for (int place = 0; auto& entry : places) entry.second = place++;
  return {labels_at(level, [&](const std::string& name) { return places.at(key_of(name)); }),
          fmt::format("the model has its classes in {}", order)};
}

LabelReadings label_by_folder(std::span<const std::filesystem::path> pictures,
                              const ClassIndex& classes) {
  const std::vector<FolderLevel> levels = levels_above(pictures);
  std::vector<LabelReadings> partial;
  std::vector<LabelReadings> ordered;
  for (const FolderLevel& level : levels) {
    const std::set names(level.begin(), level.end());
    const bool one_each = names.size() == classes.size();
    LabelReadings named{
        labels_at(level, [&](const std::string& name) { return classes.find(name).value_or(-1); }),
        "the folders' names", classes.has_names() ? ClassesBy::name : ClassesBy::number};
    // The list in ImageNet's development kit has another order than models do.
    if (one_each && std::ranges::all_of(names, is_synset))
      named.rivals = {in_order(level, lower_case, "the order of their WordNet ids")};
    const bool complete = std::ranges::min(named.labels) >= 0;
    if (complete && classes.has_names()) return named;
    const auto numbers =
        labels_at(level, [](auto& name) { return parse_number<int>(name).value_or(-1); });
    if ((one_each || !classes.has_names()) &&
        std::ranges::all_of(numbers, [&](int number) { return classes.has_number(number); })) {
      return {numbers, "the folders' names, as class numbers", ClassesBy::number};
    }
    if (complete) return named;
    partial.push_back(std::move(named));
    const ClassOrder order = classes.order_of(names);
    if (order.labels.empty() || std::ranges::count(levels.back(), "") != 0) continue;
    ordered.push_back(
        {labels_at(level, [&](auto& name) { return order.labels.at(name); }),
         order.from_one ? "the folders' numbers, from 1" : "the folders, in torchvision's order",
         ClassesBy::order,
         {in_order(level, natural_key, "natural order"),
          in_order(level, lower_case, "alphabetical order")}});
  }
  if (!ordered.empty() && ordered.front().labels == ordered.back().labels) return ordered.front();
  return std::ranges::min(partial, {},
                          [](auto& found) { return std::ranges::count(found.labels, -1); });
}

LabelReadings read_metadata(const std::filesystem::path& table,
                            std::span<const std::filesystem::path> pictures,
                            const ClassIndex& classes) try {
  return read_labels(InputFile(table), classes, {pictures.size(), 0, pictures}, true);
} catch (const InputError& error) {
  // Nobody asked for this file, so there must be a way to go without it.
  throw InputError(error.what(),
                   error.missing() == Missing::nothing ? Missing::labels : error.missing());
}

}  // namespace

void OwnLabels::add(const std::vector<std::size_t>& places, const LabelReadings& found) {
  if (found.labels.empty()) return;
  // A rival is for one group of images, and so lasts only while there is no other.
  all.rivals = all.labels.empty() && places.front() == 0 ? found.rivals : decltype(all.rivals)();
  all.labels.resize(std::max(all.labels.size(), places.back() + 1), -1);
  for (std::size_t at = 0; at < places.size(); ++at) all.labels[places[at]] = found.labels[at];
  if (all.how.find(found.how) == std::string::npos)
    all.how += (all.how.empty() ? "" : " and ") + found.how;
  all.classes_by = std::max(all.classes_by, found.classes_by);
  if (!found.doubt.empty()) all.doubt = found.doubt;
}

void OwnLabels::add_pictures(std::span<const std::filesystem::path> pictures,
                             std::span<const std::filesystem::path> tables,
                             const ClassIndex& classes) {
  std::map<std::filesystem::path, std::filesystem::path> by_folder;
  for (const std::filesystem::path& table : tables) by_folder.emplace(table.parent_path(), table);
  std::map<std::filesystem::path,
           std::pair<std::vector<std::size_t>, std::vector<std::filesystem::path>>>
      groups;
  for (std::size_t image = 0; image < pictures.size(); ++image) {
    if (pictures[image].empty()) continue;
    auto folder = tables.empty() ? "" : pictures[image].parent_path();
    while (!by_folder.contains(folder) && folder.has_relative_path()) folder = folder.parent_path();
    auto& [places, files] = groups[by_folder[folder]];
    places.push_back(image);
    files.push_back(pictures[image]);
  }
  for (const auto& [table, group] : groups) {
    const auto rows = table.empty() ? LabelReadings() : read_metadata(table, group.second, classes);
    add(group.first, rows.labels.empty() ? label_by_folder(group.second, classes) : rows);
  }
}

}  // namespace cnn
