#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace cnn {

/// The images that labels are sought for.
struct LabelledImages {
  std::size_t total = 0;  ///< All that were found.
  std::size_t count = 0;  ///< The first so many need a label; 0 is all.
  /// One for each of the `total`, and empty for an image in a batch. None if there are no pictures.
  std::span<const std::filesystem::path> pictures;

  [[nodiscard]] std::size_t wanted() const { return count == 0 ? total : count; }
};

struct MatchedLabels {
  std::vector<int> labels;  ///< One for each image that is wanted, or none.
  std::string how;          ///< In words, such as "by position".
  std::vector<std::string> warnings;
  std::size_t offered = 0;  ///< How many labels a file holds.
};

}  // namespace cnn
