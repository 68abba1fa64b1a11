#pragma once

#include <filesystem>
#include <vector>

namespace cnn {

struct FolderListing {
  std::vector<std::filesystem::path> pictures;  ///< In natural order, folder by folder.
  std::vector<std::filesystem::path> strays;    ///< Other files, but for hidden ones.
};

/// Lists `folder` and all that lie below it. Natural order puts "2.png" before "10.png".
FolderListing list_pictures(const std::filesystem::path& folder);

}  // namespace cnn
