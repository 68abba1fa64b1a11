#include "io/labels/own_labels.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "io/labels/folder_labels.hpp"

namespace cnn {
namespace {

/// A label for each of some images, and where those came from.
struct GatheredLabels {
  std::vector<std::optional<int>> labels;
  std::set<std::string> sources;
  std::vector<std::string> warnings;

  void add_folders(std::span<const std::filesystem::path> files, const ClassIndex& classes) {
    std::vector<std::filesystem::path> pictures;
    std::ranges::remove_copy(files, std::back_inserter(pictures), std::filesystem::path());
    if (pictures.empty()) return;
    FolderLabels found = label_by_folder(pictures, classes);
    for (std::size_t image = 0, picture = 0; image < files.size(); ++image) {
      if (!files[image].empty()) labels[image] = found.labels[picture++];
    }
    sources.insert(found.how);
    std::ranges::move(found.warnings, std::back_inserter(warnings));
  }

  void add_records(std::size_t image, const RecordLabels& records, std::size_t classes) {
    if (records.labels.empty()) return;
    for (const int label : records.labels) {
      if (std::cmp_less(label, classes)) labels[image] = label;
      ++image;
    }
    // With fewer classes a model may be for a subset, and labels outside that are reported.
    if (sources.emplace(records.kind).second && classes > records.classes) {
      warnings.push_back(fmt::format("{} have {} classes, but the model has {}", records.kind,
                                     records.classes, classes));
    }
  }
};

}  // namespace

void OwnLabels::add_file(std::filesystem::path path, std::size_t first, RecordLabels records) {
  files_.push_back({std::move(path), first, std::move(records)});
}

MatchedLabels OwnLabels::match(const LabelledImages& images) const {
  GatheredLabels found{.labels = std::vector<std::optional<int>>(images.total)};
  found.add_folders(images.pictures, *classes_);
  for (const File& file : files_) found.add_records(file.first, file.records, classes_->size());

  std::vector<int> labels;
  for (const std::optional<int> label : std::span(found.labels).first(images.wanted())) {
    if (!label) break;
    labels.push_back(*label);
  }
  if (labels.size() == images.wanted())
    return {labels, fmt::to_string(fmt::join(found.sources, " and ")), found.warnings};

  MatchedLabels none;
  const auto has_records = [](const File& file) { return !file.records.labels.empty(); };
  if (std::ranges::any_of(found.labels, &std::optional<int>::has_value) ||
      std::ranges::any_of(files_, has_records)) {
    none.warnings.push_back(
        fmt::format("there is no accuracy, since {} is not labelled with a class of the model",
                    source_of(labels.size(), images).string()));
  } else if (!divided_folder_.empty()) {
    none.warnings.push_back(fmt::format(
        "there is no accuracy, since no sub-folder of {} is named after a class of the model",
        divided_folder_.string()));
  }
  return none;
}

std::filesystem::path OwnLabels::source_of(std::size_t image, const LabelledImages& images) const {
  if (!images.pictures.empty() && !images.pictures[image].empty()) return images.pictures[image];
  return std::prev(std::ranges::upper_bound(files_, image, {}, &File::first))->path;
}

}  // namespace cnn
