#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>
#include <vector>

#include "io/labels/class_names.hpp"
#include "io/labels/matching.hpp"

namespace cnn {

/// The labels that a file holds beside its images, if any.
struct RecordLabels {
  std::vector<int> labels;
  std::string_view kind;    ///< Such as "the fine labels of CIFAR-100 records".
  std::size_t classes = 0;  ///< How many the data set has.
};

/// The labels that images have without a file of labels: those of records, and of class folders.
class OwnLabels {
 public:
  explicit OwnLabels(const ClassIndex& classes) : classes_(&classes) {}

  /// Takes each file of images other than pictures, in order. `first` is the index of its first.
  void add_file(std::filesystem::path path, std::size_t first, RecordLabels records);
  /// A folder with sub-folders is probably meant to give labels.
  void note_sub_folders(const std::filesystem::path& folder) { divided_folder_ = folder; }

  /// No labels unless every image that is wanted has one.
  [[nodiscard]] MatchedLabels match(const LabelledImages& images) const;

 private:
  struct File {
    std::filesystem::path path;
    std::size_t first = 0;
    RecordLabels records;
  };

  [[nodiscard]] std::filesystem::path source_of(std::size_t image,
                                                const LabelledImages& images) const;

  const ClassIndex* classes_;
  std::vector<File> files_;
  std::filesystem::path divided_folder_;
};

}  // namespace cnn
