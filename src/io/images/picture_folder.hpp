#pragma once

#include <filesystem>
#include <vector>

#include "io/images/picture_format.hpp"

namespace cnn {

struct FolderListing {
  /// In natural order, folder by folder. One that cannot be read is here too, and is never passed
  /// over.
  std::vector<std::filesystem::path> pictures;
  std::vector<std::filesystem::path> strays;  ///< Other files, but for hidden ones.
};

/// Lists `folder` and all that lie below it. Natural order puts "2.png" before "10.png".
FolderListing list_pictures(const std::filesystem::path& folder);

}  // namespace cnn
