#include "io/labels/labels.hpp"

#include <algorithm>
#include <cmath>

#include "cnn/output_file.hpp"
#include "core/file_error.hpp"
#include "io/file/foreign_files.hpp"
#include "io/file/limits.hpp"
#include "io/file/npy.hpp"
#include "io/file/text.hpp"

#include "io/labels/row_matching.hpp"

namespace cnn {
namespace {

/// One number for each row, which for a one-hot row is the place of its 1.
std::vector<double> numbers_in(const InputFile& file, const NpyHeader& array,
                               const LabelledImages& images) {
  const std::size_t rows = std::min(array.rows(), images.total + limits::surplus_labels);
  const std::size_t width = array.values_per_row();
  if (width == 1) return read_npy_numbers<double>(file, array, rows);
  std::vector<double> numbers;
  const std::vector<float> values = read_npy_numbers<float>(file, array, rows);
  for (std::span rest = values; !rest.empty(); rest = rest.subspan(width)) {
    const auto row = rest.first(width);
    const auto hot = std::ranges::find(row, 1.0F);
    if (hot == row.end() || std::ranges::count(row, 0.0F) != std::ssize(row) - 1) {
      fail("{}: label {}: expected a one-hot row, with a single 1 among zeros", file.name(),
           numbers.size());
    }
    numbers.push_back(static_cast<double>(hot - row.begin()));
  }
  return numbers;
}

/// -1 for a number that is no class.
std::vector<int> as_classes(const std::vector<double>& numbers, const ClassIndex& classes) {
  std::vector<int> labels;
  labels.reserve(numbers.size());
  for (const double number : numbers)
    labels.push_back(classes.has_number(number) ? static_cast<int>(number) : -1);
  return labels;
}

NpyHeader raw_array(const InputFile& file, std::size_t width) {
  return {
      .kind = width == 1 ? 'u' : 'i', .value_bytes = width, .dimensions = {file.size() / width}};
}

/// A row or a column of whole numbers, or one-hot rows. Those past the wanted need not be classes.
LabelReadings read_array_labels(const InputFile& file, NpyHeader array, const ClassIndex& classes,
                                const LabelledImages& images) {
  const std::string found = array.describe();
  const bool one_hot = array.dimensions.size() == 2 && array.dimensions[1] == classes.size() &&
                       classes.size() > 1 && array.rows() >= images.wanted();
  if (!one_hot) std::erase(array.dimensions, 1);
  if ((!one_hot && array.dimensions.size() > 1) || array.rows() < images.wanted()) {
    fail("{}: expected at least {} labels in one column, or as one-hot rows of {}, found {}",
         file.name(), images.wanted(), classes.size(), found);
  }
  std::vector<double> numbers = numbers_in(file, array, images);
  const bool from_one =
      std::ranges::all_of(numbers, [&](double number) { return classes.has_number(number - 1); }) &&
      std::set(numbers.begin(), numbers.end()).size() == classes.size();
  for (double& number : numbers) number -= from_one ? 1 : 0;
  LabelReadings rows{as_classes(numbers, classes),
                     fmt::format("{}{}, by position", found, from_one ? " from 1" : ""),
                     ClassesBy::number};
  if (const std::size_t bad = std::ranges::find(rows.labels, -1) - rows.labels.begin();
      bad < images.wanted()) {
    within(fmt::format("{}: label {}", file.name(), bad),
           [&] { return classes.checked(numbers[bad]); });
  }
  return rows;
}

/// Integers with no header: int32, unless content and size show another width.
LabelReadings read_raw_labels(const InputFile& file, const ClassIndex& classes,
                              const LabelledImages& images) {
  // Read too wide, two labels make one that is no class, unless the second is 0. So many labels
  // that are not 0, each followed by one that is, are no chance.
  constexpr std::ptrdiff_t convincing = 6;
  std::size_t taken = 0;
  std::vector<RivalReading> rivals;
  for (const std::size_t width : {8, 4, 2, 1}) {
    if (file.size() % width != 0 || (width < 4 && file.size() != images.total * width)) continue;
    const std::vector<double> numbers = numbers_in(file, raw_array(file, width), images);
    // That leaves room for marks such as -1 and for labels from 1, which are judged later.
    const auto is_small = [&](double number) {
      return std::abs(number) <= std::max(255.0, static_cast<double>(classes.size()));
    };
    if (!std::ranges::all_of(numbers, is_small)) continue;
    const bool likely = width <= 4 || numbers.size() >= images.total ||
                        std::ssize(numbers) - std::ranges::count(numbers, 0) >= convincing;
    if (taken == 0 && likely) {
      taken = width;
    } else {
      rivals.push_back({as_classes(numbers, classes),
                        fmt::format("they are int{}. Save them as .npy", 8 * width)});
    }
  }
  if (taken == 0) taken = 4;
  if (file.size() % taken != 0 || file.size() < images.wanted() * taken) {
    fail("{}: expected {} bytes for {} int{} labels, or whole labels more, found {}", file.name(),
         images.wanted() * taken, images.wanted(), 8 * taken, file.size());
  }
  LabelReadings rows = read_array_labels(file, raw_array(file, taken), classes, images);
  rows.rivals = std::move(rivals);
  return rows;
}

/// A class below 65,536 has two zero bytes in its first four, which no text does.
bool is_raw(const InputFile& file) {
  const std::string head = file.head(4);
  return extension_of(file.path()) == ".bin" || head.ends_with(std::string(2, '\0'));
}

LabelReadings match_labels(const InputFile& file, const ClassIndex& classes, LabelledImages images,
                           bool only_headed) {
  const std::optional<NpyHeader> array = find_array(file);
  if (!array) refuse_foreign_labels(file);
  if (!array && is_raw(file)) return match_in_order(read_raw_labels(file, classes, images), images);
  images.are_raw_floats = false;  // Only a labels.bin is known to go on past them.
  if (array) return match_in_order(read_array_labels(file, *array, classes, images), images);
  const std::string text = read_text(file);
  return within(file.name(), [&] {
    try {
      const LabelTable table = parse_label_table(text, classes, images, only_headed);
      return only_headed && table.by_row.labels.empty() ? LabelReadings()
                                                        : match_rows(table, images);
    } catch (const InputError&) {
      require_utf8(text);  // Another encoding does no harm in a note, but is the likeliest cause.
      throw;
    }
  });
}

}  // namespace

LabelReadings read_labels(const InputFile& file, const ClassIndex& classes,
                          const LabelledImages& images, bool only_headed) {
  LabelReadings matched = match_labels(file, classes, images, only_headed);
  matched.how.insert(0, file.path().filename().string() + ", ");
  return matched;
}

void write_labels(const std::filesystem::path& path, const std::vector<int>& labels) {
  OutputFile file(path);
  file.write_values(labels);
  file.commit();
}

}  // namespace cnn
