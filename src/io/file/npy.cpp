#include "io/file/npy.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdint>

#include "core/arithmetic.hpp"
#include "io/file/file_error.hpp"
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
  const std::string_view type = value_of(dictionary, "descr", '\'', "'");
  constexpr std::string_view known = " |u1 |i1 <u2 <i2 <u4 <i4 <u8 <i8 <f2 <f4 <f8 ";
  if (type.size() != 3 || known.find(fmt::format(" {} ", type)) == std::string_view::npos) {
    fail("expected little-endian integers or floats, found the type {}", excerpt(type));
  }
  NpyHeader header{.kind = type[1], .value_bytes = static_cast<std::size_t>(type[2] - '0')};

  for (const std::string& cell : split_cells(value_of(dictionary, "shape", '(', ")"), ',')) {
    if (cell.empty()) continue;
    const auto size = parse_number<std::size_t>(cell);
    if (!size) fail("its shape holds {}", excerpt(cell));
    header.dimensions.push_back(*size);
  }
  if (value_of(dictionary, "fortran_order", ':', ",}") != "False") {
    fail("it is in Fortran order; save numpy.ascontiguousarray() of it");
  }
  return header;
}

}  // namespace

std::string NpyHeader::describe() const {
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

  // In floating point, so that no claim can overflow into agreement.
  auto expected = static_cast<double>(header.value_bytes);
  for (const std::size_t size : header.dimensions) expected *= static_cast<double>(size);
  expected += static_cast<double>(header.data_offset);
  if (expected != static_cast<double>(file.size())) {
    fail("{}: expected {:.0f} bytes for {}, found {}", file.name(), expected, header.describe(),
         file.size());
  }
  return header;
}

void write_npy_header(OutputFile& file, std::string_view type,
                      const std::vector<std::size_t>& dimensions) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t start = length_offset + sizeof(std::uint16_t);
  std::string dictionary =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", type,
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
