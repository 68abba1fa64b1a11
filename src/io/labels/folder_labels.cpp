#include "io/labels/folder_labels.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "io/file/text.hpp"

namespace cnn {
namespace {

/// One folder above each picture.
struct FolderLevel {
  std::vector<std::string> folders;
  /// A class for each name. The names are sorted as torchvision's ImageFolder sorts them.
  std::map<std::string, std::optional<int>> classes;

  void add(std::string folder) {
    classes[folder];
    folders.push_back(std::move(folder));
  }

  void assign(auto class_of) {
    for (auto& [name, label] : classes) label = class_of(name);
  }

  [[nodiscard]] bool all_names(auto test) const {
    return std::ranges::all_of(classes, [&](const auto& entry) { return test(entry.first); });
  }

  [[nodiscard]] bool is_labelled() const {
    return all_names([&](const std::string& name) { return classes.at(name).has_value(); });
  }

  [[nodiscard]] std::vector<std::optional<int>> labels() const {
    std::vector<std::optional<int>> found;
    found.reserve(folders.size());
    for (const std::string& folder : folders) found.push_back(classes.at(folder));
    return found;
  }

  [[nodiscard]] std::string first_names() const {
    constexpr std::size_t shown = 5;
    std::vector<std::string> names;
    for (const auto& entry : classes) {
      if (names.size() < shown) names.push_back(entry.first);
    }
    return fmt::format("{}{}", fmt::join(names, ", "), classes.size() > shown ? ", ..." : "");
  }
};

/// Each picture's own folder, and the outermost that not all of them share, as in
/// "train/n01443537/images". That one has no name for a picture that lies beside the folders.
std::vector<FolderLevel> levels_above(std::span<const std::filesystem::path> pictures) {
  std::vector<std::string> paths;
  paths.reserve(pictures.size());
  for (const std::filesystem::path& picture : pictures)
    paths.push_back((absolute(picture).lexically_normal().parent_path() / "").string());
  std::string_view shared = paths.front();
  for (const std::string& path : paths)
    shared = shared.substr(0, std::ranges::mismatch(shared, path).in1 - shared.begin());
  const std::size_t start = shared.rfind('/') + 1;

  std::vector<FolderLevel> levels(2);
  for (const std::string& path : paths) {
    levels[0].add(std::filesystem::path(path).parent_path().filename().string());
    levels[1].add(path.substr(start, path.find('/', start) - start));
  }
  if (levels[1].classes.contains("") || levels[1].folders == levels[0].folders) levels.pop_back();
  return levels;
}

bool is_numeral(const std::string& name) {
  return name.find_first_not_of(decimal_digits) == std::string::npos && parse_number<int>(name);
}

FolderLabels by_folder_name(const FolderLevel& level) {
  FolderLabels found{level.labels(), "the folders' names"};
  const auto label_of = [](const auto& entry) { return entry.second; };
  // The list in ImageNet's development kit has another order than models do.
  if (level.is_labelled() && level.all_names(is_synset) &&
      !std::ranges::is_sorted(level.classes, {}, label_of)) {
    found.warnings.emplace_back(
        "the class names are not in the order of their WordNet ids, which is the one that most "
        "ImageNet models learn; check that the list is the model's own");
  }
  return found;
}

/// Numbered folders give the classes of a model with names only if there is one for each.
std::optional<FolderLabels> by_folder_number(FolderLevel level, const ClassIndex& classes) {
  const bool are_classes = level.all_names([&](const std::string& name) {
    return is_numeral(name) && classes.knows(name) &&
           std::cmp_less(parse_number<int>(name).value_or(0), classes.size());
  });
  if (!are_classes || (classes.has_names() && level.classes.size() != classes.size()))
    return std::nullopt;
  level.assign([](const std::string& name) { return parse_number<int>(name); });
  FolderLabels found{level.labels(), "the folders' names, as class numbers"};
  const std::size_t digits = std::to_string(classes.size() - 1).size();
  if (level.classes.size() > 1 &&
      !level.all_names([&](const std::string& name) { return name.size() >= digits; })) {
    found.warnings.emplace_back(
        "the folders' names are taken as class numbers, but a model that was trained on such "
        "folders may have them in text order (0, 1, 10, 11, 2); if so, give it its class names in "
        "that order");
  }
  return found;
}

std::optional<FolderLabels> by_folder_order(FolderLevel level, const ClassIndex& classes,
                                            bool beside_folders) {
  // ImageNet's models have their classes in the order of the ids, whatever they call them.
  const bool unnamed =
      !classes.has_names() || (level.all_names(is_synset) && !classes.has_synsets());
  if (!unnamed || beside_folders || level.classes.size() != classes.size() || classes.size() < 2)
    return std::nullopt;
  int next = 0;
  level.assign([&](const std::string&) { return next++; });
  const bool natural = std::ranges::is_sorted(
      level.classes, {}, [](const auto& entry) { return natural_key(entry.first); });
  return FolderLabels{
      level.labels(),
      "the folders, in torchvision's order",
      {fmt::format("the model does not name the {} folders, so they are taken for its classes in "
                   "torchvision's order: {}. {}If it learnt another, give it its class names",
                   classes.size(), level.first_names(),
                   natural ? "" : "That is text order, in which 10 is before 2 and Z before a. ")}};
}

/// Whether some pictures lie in the folder that holds the others' folders.
bool lie_beside_folders(std::span<const std::filesystem::path> pictures) {
  const auto folder_of = [](const std::filesystem::path& picture) {
    return (absolute(picture).lexically_normal().parent_path() / "").string();
  };
  const std::string first = folder_of(std::ranges::min(pictures, {}, folder_of));
  return std::ranges::all_of(pictures, [&](const std::filesystem::path& picture) {
    return folder_of(picture).starts_with(first);
  });
}

}  // namespace

FolderLabels label_by_folder(std::span<const std::filesystem::path> pictures,
                             const ClassIndex& classes) {
  if (pictures.empty()) return {};
  std::vector<FolderLevel> levels = levels_above(pictures);
  for (FolderLevel& level : levels) {
    level.assign([&](const std::string& name) { return classes.find(name); });
    if (level.is_labelled() && classes.has_names()) return by_folder_name(level);
    if (auto found = by_folder_number(level, classes)) return std::move(*found);
    if (level.is_labelled()) return by_folder_name(level);
  }
  std::vector<FolderLabels> ordered;
  for (const FolderLevel& level : levels) {
    if (auto found = by_folder_order(level, classes, lie_beside_folders(pictures)))
      ordered.push_back(std::move(*found));
  }
  if (!ordered.empty() && ordered.front().labels == ordered.back().labels) return ordered.front();
  return by_folder_name(levels.front());
}

}  // namespace cnn
