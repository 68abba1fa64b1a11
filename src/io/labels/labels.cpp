#include "io/labels/labels.hpp"

#include <cstdint>
#include <cstring>

#include "cnn/output_file.hpp"
#include "io/file/file_error.hpp"
#include "io/file/npy.hpp"
#include "io/labels/label_table.hpp"

namespace cnn {
namespace {

/// The first `count` values of an array of integers of any width.
std::vector<int> read_integers(const InputFile& file, const NpyHeader& array, std::size_t count,
                               const ClassIndex& classes) {
  const std::size_t width = array.value_bytes;
  const std::string bytes = file.text(array.data_offset, count * width);
  std::vector<int> labels;
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    const bool negative = array.kind == 'i' && static_cast<std::int8_t>(bytes[at + width - 1]) < 0;
    std::int64_t value = negative ? -1 : 0;
    std::memcpy(&value, &bytes[at], width);
    labels.push_back(within(fmt::format("{}: label {}", file.name(), labels.size()),
                            [&] { return classes.checked(value); }));
  }
  return labels;
}

std::vector<int> read_npy_labels(const InputFile& file, std::size_t count,
                                 const ClassIndex& classes) {
  const NpyHeader array = read_npy_header(file);
  const auto& sizes = array.dimensions;
  const bool column = sizes.size() == 1 || (sizes.size() == 2 && sizes[1] == 1);
  if (array.kind == 'f' || !column || sizes[0] < count) {
    fail("{}: expected at least {} integer labels in one column, found {}", file.name(), count,
         array.describe());
  }
  return read_integers(file, array, count, classes);
}

std::vector<int> read_raw_labels(const InputFile& file, std::size_t count,
                                 const ClassIndex& classes) {
  constexpr std::size_t width = sizeof(std::int32_t);
  if (file.size() % width != 0 || file.size() < count * width) {
    fail("{}: expected {} bytes for {} int32 labels, or whole labels more, found {}", file.name(),
         count * width, count, file.size());
  }
  return read_integers(file, {.kind = 'i', .value_bytes = width}, count, classes);
}

/// A class below 65,536 ends in two zero bytes as int32, which no text does.
bool is_raw(const InputFile& file) {
  const std::string head = file.head(4);
  return extension_of(file.path()) == ".bin" || head.ends_with(std::string(2, '\0'));
}

}  // namespace

std::vector<int> read_labels(const std::filesystem::path& path, const ClassIndex& classes,
                             std::size_t count, std::span<const std::filesystem::path> pictures) {
  const InputFile file(path);
  if (is_npy(file)) return read_npy_labels(file, count, classes);
  if (is_raw(file)) return read_raw_labels(file, count, classes);
  const std::vector<Line> lines = read_lines(file);
  return within(file.name(), [&] { return parse_label_table(lines, classes, count, pictures); });
}

void write_labels(const std::filesystem::path& path, const std::vector<int>& labels) {
  OutputFile file(path);
  file.write_values(labels);
  file.commit();
}

}  // namespace cnn
