#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace cnn {

/// The ways in which the cells of a table can name pictures.
class PictureNames {
 public:
  /// An image without a file has an empty path.
  explicit PictureNames(std::span<const std::filesystem::path> pictures);

  /// The name in `cell` without folder, case or extension, if a picture has it.
  [[nodiscard]] std::optional<std::string> stem_in(std::string_view cell) const;

  /// Each picture's number, if their names differ only in that, as "img_006.png" and "img_7.png"
  /// do.
  [[nodiscard]] const std::vector<long long>& numbers() const { return numbers_; }
  /// Whether those names are numbers alone.
  [[nodiscard]] bool are_bare_numbers() const { return prefix_.empty(); }

 private:
  void find_numbers(std::span<const std::filesystem::path> pictures);

  std::unordered_set<std::string> stems_;
  std::vector<long long> numbers_;
  std::string prefix_;
};

/// A path as a table spells it, with forward slashes and no "./".
std::string normal_path(std::string_view cell);

/// The same for paths that differ only in case, or in the extension of a picture.
std::string loose_path(std::string_view path);

/// "/a/b.png" is also "a/b.png" and "b.png", and each of those without its extension.
std::vector<std::string> spellings_of(const std::filesystem::path& picture);

}  // namespace cnn
