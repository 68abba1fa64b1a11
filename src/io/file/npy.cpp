#include "io/file/npy.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/arithmetic.hpp"
#include "core/file_error.hpp"
#include "core/narrow_float.hpp"
#include "io/file/text.hpp"

namespace cnn {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t length_offset = magic.size() + 2;  // Past the version.
constexpr std::size_t longest_header = 1 << 16;

/// The text between `open` and `close` that follows `key` in a Python dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key, char open,
                          std::string_view close) {
  const std::size_t at = dictionary.find(fmt::format("'{}'", key));
  const std::size_t begin = dictionary.find(open, dictionary.find(':', at));
  if (begin == std::string_view::npos) fail("its .npy header has no {}", key);
  const std::string_view rest = dictionary.substr(begin + 1);
  return trim(rest.substr(0, rest.find_first_of(close)));
}

NpyHeader parse_dictionary(std::string_view dictionary) {
  const std::string_view spelt = value_of(dictionary, "descr", '\'', "'");
  const std::string_view type = spelt.substr(spelt.find_first_of("<>|=") == 0 ? 1 : 0);
  constexpr std::string_view known = " b1 u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 ";
  if (type.size() != 2 || known.find(fmt::format(" {} ", type)) == std::string_view::npos) {
    fail("expected integers or floats of up to 64 bits, found the type {}", excerpt(spelt));
  }
  const std::string_view order = value_of(dictionary, "fortran_order", ':', ",}");
  if (order != "True" && order != "False") fail("its fortran_order is {}", excerpt(order));
  NpyHeader header{.kind = type[0],
                   .value_bytes = static_cast<std::size_t>(type[1] - '0'),
                   .big_endian = spelt.starts_with('>'),
                   .fortran_order = order == "True"};

  for (const std::string& cell : split_cells(value_of(dictionary, "shape", '(', ")"), ',')) {
    if (cell.empty()) continue;
    const auto size = parse_number<std::size_t>(cell);
    if (!size) fail("its shape holds {}", excerpt(cell));
    header.dimensions.push_back(*size);
  }
  return header;
}

/// Where the value that Fortran order puts at `position` in a row lies in C order.
std::size_t c_position(std::span<const std::size_t> axes, std::size_t position) {
  std::size_t result = 0;
  for (const std::size_t size : axes) {
    result = result * size + position % size;
    position /= size;
  }
  return result;
}

/// In Fortran order the file has a run for each position in a row, with that value of every row.
void gather_rows(const InputFile& file, const NpyHeader& array, std::size_t first,
                 std::span<std::byte> bytes) {
  constexpr std::size_t short_run = 2048;  // Cheaper to read whole than with a call of its own.
  constexpr std::size_t block_bytes = 1 << 18;
  const std::size_t width = array.value_bytes;
  const std::size_t positions = array.values_per_row();
  const std::size_t count = bytes.size() / (positions * width);
  const std::size_t run_bytes = array.rows() * width;
  const std::size_t runs_at_once = run_bytes <= short_run ? block_bytes / run_bytes : 1;
  std::vector<std::size_t> axes(array.dimensions.begin() + 1, array.dimensions.end());
  std::erase(axes, 1);
  std::vector<std::byte> block;
  for (std::size_t start = 0; start < positions; start += runs_at_once) {
    const std::size_t runs = std::min(runs_at_once, positions - start);
    block.resize((runs - 1) * run_bytes + count * width);
    file.read(array.data_offset + start * run_bytes + first * width, block);
    for (std::size_t run = 0; run < runs; ++run) {
      const std::size_t position = c_position(axes, start + run);
      for (std::size_t row = 0; row < count; ++row) {
        std::memcpy(&bytes[(row * positions + position) * width],
                    &block[run * run_bytes + row * width], width);
      }
    }
  }
}

template <class Value>
Value value_at(const std::byte* stored) {
  Value value{};
  std::memcpy(&value, stored, sizeof value);
  return value;
}

double npy_number_at(const NpyHeader& array, const std::byte* stored) {
  const std::size_t width = array.value_bytes;
  if (array.kind == 'f') {
    if (width == sizeof(double)) return value_at<double>(stored);
    return width == sizeof(float) ? value_at<float>(stored)
                                  : from_fp16(value_at<std::uint16_t>(stored));
  }
  const bool negative = array.kind == 'i' && value_at<std::int8_t>(stored + width - 1) < 0;
  std::uint64_t bits = negative ? ~std::uint64_t{0} : 0;
  std::memcpy(&bits, stored, width);
  return negative ? static_cast<double>(static_cast<std::int64_t>(bits))
                  : static_cast<double>(bits);
}

/// In floating point, so that no claim can overflow into agreement.
double claimed_bytes(const NpyHeader& header) {
  auto bytes = static_cast<double>(header.value_bytes);
  for (const std::size_t size : header.dimensions) bytes *= static_cast<double>(size);
  return bytes + static_cast<double>(header.data_offset);
}

void require_claimed_size(const InputFile& file, const NpyHeader& header) {
  if (claimed_bytes(header) != static_cast<double>(file.size())) {
    fail("{}: expected {:.0f} bytes for {}, found {}", file.name(), claimed_bytes(header),
         header.describe(), file.size());
  }
}

}  // namespace

std::size_t NpyHeader::values_per_row() const {
  std::size_t values = 1;
  for (std::size_t axis = 1; axis < dimensions.size(); ++axis) values *= dimensions[axis];
  return values;
}

std::string NpyHeader::describe() const {
  if (kind == 'b') return fmt::format("bool [{}]", fmt::join(dimensions, ", "));
  const char* integer = kind == 'u' ? "uint" : "int";
  return fmt::format("{}{} [{}]", kind == 'f' ? "float" : integer, 8 * value_bytes,
                     fmt::join(dimensions, ", "));
}

bool is_npy(const InputFile& file) { return file.head(magic.size()) == magic; }

NpyHeader read_npy_header(const InputFile& file) {
  const bool first_version = file.values<std::uint8_t>(magic.size(), 1).front() == 1;
  const std::size_t start = length_offset + (first_version ? 2 : 4);
  const std::size_t length = first_version ? file.values<std::uint16_t>(length_offset, 1).front()
                                           : file.values<std::uint32_t>(length_offset, 1).front();
  if (length > longest_header) fail("{}: its header claims {} bytes", file.name(), length);
  const std::string dictionary = file.text(start, length);
  NpyHeader header = within(file.name(), [&] { return parse_dictionary(dictionary); });
  header.data_offset = start + length;
  require_claimed_size(file, header);
  return header;
}

std::optional<NpyHeader> find_array(const InputFile& file) {
  if (is_npy(file)) return read_npy_header(file);
  // An idx file has two zeros, a type, the number of axes and their sizes, all big-endian.
  const std::string head = file.head(4);
  constexpr std::string_view codes = "\x08\x09\x0B\x0C\x0D\x0E";
  constexpr std::string_view types = "u1i1i2i4f4f8";
  const std::size_t type = head.size() == 4 ? codes.find(head[2]) : std::string_view::npos;
  if (type == std::string_view::npos || head[0] != 0 || head[1] != 0 || head[3] < 1 || head[3] > 4)
    return std::nullopt;
  NpyHeader header{.kind = types[2 * type],
                   .value_bytes = static_cast<std::size_t>(types[2 * type + 1] - '0'),
                   .data_offset = 4 + 4 * static_cast<std::size_t>(head[3]),
                   .big_endian = type > 1};
  const NpyHeader sizes{.kind = 'u', .data_offset = 4, .big_endian = true};
  for (const double size : read_npy_numbers<double>(file, sizes, head[3]))
    header.dimensions.push_back(static_cast<std::size_t>(size));
  // A CIFAR record may start with the same bytes.
  if (claimed_bytes(header) != static_cast<double>(file.size()) &&
      file.path().filename().string().find("idx") == std::string::npos) {
    return std::nullopt;
  }
  require_claimed_size(file, header);
  return header;
}

void read_npy_rows(const InputFile& file, const NpyHeader& array, std::size_t first,
                   std::span<std::byte> bytes) {
  if (bytes.empty()) return;
  const std::size_t width = array.value_bytes;
  if (array.fortran_order && array.dimensions.size() > 1) {
    gather_rows(file, array, first, bytes);
  } else {
    file.read(array.data_offset + first * array.values_per_row() * width, bytes);
  }
  if (!array.big_endian) return;
  for (std::size_t at = 0; at < bytes.size(); at += width)
    std::ranges::reverse(bytes.subspan(at, width));
}

template <class Number>
std::vector<Number> read_npy_numbers(const InputFile& file, const NpyHeader& array,
                                     std::size_t rows) {
  std::vector<Number> numbers(rows * array.values_per_row());
  if (array.kind == 'f' && array.value_bytes == sizeof(Number)) {
    read_npy_rows(file, array, 0, std::as_writable_bytes(std::span(numbers)));
    return numbers;
  }
  std::vector<std::byte> stored(numbers.size() * array.value_bytes);
  read_npy_rows(file, array, 0, stored);
  for (std::size_t at = 0; at < numbers.size(); ++at)
    numbers[at] = static_cast<Number>(npy_number_at(array, &stored[at * array.value_bytes]));
  return numbers;
}

template std::vector<float> read_npy_numbers(const InputFile&, const NpyHeader&, std::size_t);
template std::vector<double> read_npy_numbers(const InputFile&, const NpyHeader&, std::size_t);

void write_npy_header(OutputFile& file, std::string_view type,
                      const std::vector<std::size_t>& dimensions) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t start = length_offset + sizeof(std::uint16_t);
  // NumPy writes one space before the brace. By the second, an earlier result is told from a user's
  // own array.
  std::string dictionary =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}),  }}", type,
                  fmt::join(dimensions, ", "), dimensions.size() == 1 ? "," : "");
  dictionary.resize(round_up(start + dictionary.size() + 1, alignment) - start, ' ');
  dictionary.back() = '\n';

  constexpr std::array<std::uint8_t, 2> version{1, 0};
  const std::array length{static_cast<std::uint16_t>(dictionary.size())};
  file.write(magic);
  file.write_values(version);
  file.write_values(length);
  file.write(dictionary);
}

void write_npy_matrix(OutputFile& file, const std::vector<float>& values, std::size_t columns) {
  write_npy_header(file, "<f4", {values.size() / columns, columns});
  file.write_values(values);
}

}  // namespace cnn
