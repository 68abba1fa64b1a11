#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace cnn {

struct FolderListing {
  std::vector<std::filesystem::path> pictures;  ///< In natural order, folder by folder.
  std::vector<std::filesystem::path> strays;    ///< Other files, but for hidden ones.
};

/// Lists `folder` and all that lie below it. Natural order puts "2.png" before "10.png".
FolderListing list_pictures(const std::filesystem::path& folder);

/// Whether a name ends as that of a picture does, even in a format that is not read.
bool is_named_as_picture(std::string_view name);

}  // namespace cnn
