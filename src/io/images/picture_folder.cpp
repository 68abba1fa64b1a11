#include "io/images/picture_folder.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "core/fail.hpp"
#include "io/file/text.hpp"
#include "io/images/picture_format.hpp"
#include "system/files.hpp"

namespace cnn {
namespace {

namespace fs = std::filesystem;

std::vector<std::pair<std::string, fs::path>> visible_entries(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator listing(folder, error);
  if (error) fail("{}: cannot list: {}", folder.string(), error.message());
  std::vector<std::pair<std::string, fs::path>> entries;
  for (const fs::directory_entry& entry : listing) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with('.')) entries.emplace_back(natural_key(name), entry.path());
  }
  std::ranges::sort(entries);
  return entries;
}

void walk(const fs::path& folder, std::vector<fs::path> ancestors, FolderListing& listing) {
  std::error_code ignored;
  const fs::path real = system::real_path(folder, ignored);
  if (std::ranges::count(ancestors, real) != 0) return;  // A link has led back.
  ancestors.push_back(real);
  for (const auto& [key, path] : visible_entries(folder)) {
    if (fs::is_directory(path, ignored)) {
      walk(path, ancestors, listing);
    } else {
      (may_be_picture(path) ? listing.pictures : listing.strays).push_back(path);
    }
  }
}

}  // namespace

FolderListing list_pictures(const fs::path& folder) {
  FolderListing listing;
  walk(folder, {}, listing);
  return listing;
}

}  // namespace cnn
