#include "io/labels/picture_names.hpp"

#include <algorithm>

#include "io/file/text.hpp"
#include "io/images/picture_folder.hpp"

namespace cnn {

PictureNames::PictureNames(std::span<const std::filesystem::path> pictures) {
  for (const std::filesystem::path& picture : pictures) {
    if (!picture.empty()) stems_.insert(loose_path(picture.filename().string()));
  }
  find_numbers(pictures);
}

std::optional<std::string> PictureNames::stem_in(std::string_view cell) const {
  if (stems_.empty()) return std::nullopt;
  std::string stem = loose_path(cell.substr(cell.find_last_of("/\\") + 1));
  return stems_.contains(stem) ? std::optional(std::move(stem)) : std::nullopt;
}

void PictureNames::find_numbers(std::span<const std::filesystem::path> pictures) {
  std::vector<long long> numbers;
  std::unordered_set<long long> seen;
  for (const std::filesystem::path& picture : pictures) {
    const std::string stem = picture.stem().string();
    const std::size_t start = stem.find_last_not_of(decimal_digits) + 1;
    if (numbers.empty()) prefix_ = stem.substr(0, start);
    const auto number = parse_number<long long>(std::string_view(stem).substr(start));
    if (!number || stem.substr(0, start) != prefix_ || !seen.insert(*number).second) return;
    numbers.push_back(*number);
  }
  numbers_ = std::move(numbers);
}

std::string normal_path(std::string_view cell) {
  std::string name(cell);
  std::ranges::replace(name, '\\', '/');
  return std::filesystem::path(name).lexically_normal().string();
}

std::string loose_path(std::string_view path) {
  return folded(is_named_as_picture(path) ? path.substr(0, path.rfind('.')) : path);
}

std::vector<std::string> spellings_of(const std::filesystem::path& picture) {
  std::vector<std::string> spellings;
  if (picture.empty()) return spellings;
  const std::string full = absolute(picture).lexically_normal().string();
  const std::size_t extension = picture.extension().string().size();
  for (std::string_view tail = full;; tail.remove_prefix(tail.find('/') + 1)) {
    spellings.emplace_back(tail);
    spellings.emplace_back(tail.substr(0, tail.size() - extension));
    if (tail.find('/') == std::string_view::npos) return spellings;
  }
}

}  // namespace cnn
