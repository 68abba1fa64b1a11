#include "io/labels/label_arrays.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "io/file/file_error.hpp"
#include "io/file/npy.hpp"

namespace cnn {
namespace {

int hot_class(std::span<const double> row) {
  const auto hot = std::ranges::find(row, 1.0);
  if (hot == row.end() || std::ranges::count(row, 0.0) != std::ssize(row) - 1)
    fail("expected a one-hot row, with a single 1 among zeros");
  return static_cast<int>(hot - row.begin());
}

MatchedLabels labels_in_array(const InputFile& file, const NpyHeader& array,
                              const ClassIndex& classes, std::size_t count) {
  const std::vector<double> values = read_npy_numbers<double>(file, array, count);
  const std::size_t width = array.values_per_row();
  MatchedLabels matched{.how = fmt::format("{}, by position", array.describe()),
                        .offered = array.rows()};
  for (std::size_t image = 0; image < count; ++image) {
    const auto row = std::span(values).subspan(image * width, width);
    matched.labels.push_back(within(fmt::format("{}: label {}", file.name(), image), [&] {
      return width == 1 ? classes.checked(row.front()) : hot_class(row);
    }));
  }
  return matched;
}

template <class Integer>
std::vector<Integer> leading_integers(const InputFile& file, const LabelledImages& images) {
  constexpr std::size_t least = 1 << 16;
  return file.values<Integer>(
      0, std::min(file.size() / sizeof(Integer), std::max(images.total, least)));
}

/// As int32, every second label of an int64 file is 0. Returns how many of the others are not,
/// which is the evidence for int64, or nothing if the file cannot be that.
std::optional<std::size_t> signs_of_int64(const InputFile& file, const LabelledImages& images) {
  if (file.size() % sizeof(std::int64_t) != 0) return std::nullopt;
  std::size_t signs = 0;
  for (const std::int64_t value : leading_integers<std::int64_t>(file, images)) {
    if (!std::in_range<std::int32_t>(value)) return std::nullopt;
    if (value != 0) ++signs;
  }
  return signs;
}

std::size_t raw_width(const InputFile& file, const ClassIndex& classes,
                      const LabelledImages& images, std::vector<std::string>& warnings) {
  constexpr std::size_t convincing = 6;
  const auto one_each = [&](std::size_t width) { return file.size() == images.total * width; };
  if (const auto signs = signs_of_int64(file, images)) {
    if (*signs == 0) return one_each(8) ? 8 : 4;
    const bool wide = !one_each(4) && (*signs >= convincing || file.size() >= images.total * 8);
    if (wide != (*signs >= convincing)) {
      warnings.push_back(fmt::format(
          "it is read as {}, but could be {}; a .npy file or a list would leave no doubt",
          wide ? "int64" : "int32", wide ? "int32" : "int64"));
    }
    if (wide) return 8;
  }
  const auto is_class = [&](int value) {
    return value >= 0 && std::cmp_less(value, classes.size());
  };
  if (file.size() % 4 == 0 && std::ranges::all_of(leading_integers<int>(file, images), is_class))
    return 4;
  if (one_each(1)) return 1;
  return one_each(2) ? 2 : 4;
}

}  // namespace

MatchedLabels read_npy_labels(const InputFile& file, const ClassIndex& classes,
                              const LabelledImages& images) {
  NpyHeader array = read_npy_header(file);
  const std::string found = array.describe();
  const bool one_hot = array.dimensions.size() == 2 && array.dimensions[1] == classes.size() &&
                       array.rows() >= images.wanted();
  if (!one_hot) std::erase(array.dimensions, 1);
  if ((!one_hot && array.dimensions.size() > 1) || array.rows() < images.wanted()) {
    fail("{}: expected at least {} labels in one column, or as one-hot rows of {}, found {}",
         file.name(), images.wanted(), classes.size(), found);
  }
  return labels_in_array(file, array, classes, images.wanted());
}

MatchedLabels read_raw_labels(const InputFile& file, const ClassIndex& classes,
                              const LabelledImages& images) {
  std::vector<std::string> warnings;
  const std::size_t width = raw_width(file, classes, images, warnings);
  const std::size_t count = images.wanted();
  if (file.size() % width != 0 || file.size() < count * width) {
    fail("{}: expected {} bytes for {} int{} labels, or whole labels more, found {}", file.name(),
         count * width, count, 8 * width, file.size());
  }
  const NpyHeader array{
      .kind = width == 1 ? 'u' : 'i', .value_bytes = width, .dimensions = {file.size() / width}};
  MatchedLabels matched = labels_in_array(file, array, classes, count);
  matched.warnings = std::move(warnings);
  return matched;
}

}  // namespace cnn
