#include "cnn/tensor_files.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "cnn/workbench.hpp"
#include "core/host_tensor.hpp"
#include "core/narrow_float.hpp"
#include "io/file/file_error.hpp"
#include "io/file/npy.hpp"

namespace cnn {
namespace {

ValueType type_of_array(const NpyHeader& header) {
  if (header.kind == 'u' && header.value_bytes == 1) return ValueType::uint8;
  if (header.kind != 'f') fail("expected floats or uint8, found {}", header.describe());
  if (header.value_bytes == sizeof(float)) return ValueType::float32;
  return header.value_bytes == sizeof(double) ? ValueType::float64 : ValueType::float16;
}

template <class Stored>
Stored to_whole(float value) {
  // One past the largest is a power of two, which a float holds exactly.
  const float limit = std::ldexp(1.F, std::numeric_limits<Stored>::digits);
  const bool fits = value >= (std::is_signed_v<Stored> ? -limit : 0) && value < limit;
  if (!fits) fail("the value {} does not fit the tensor's type", value);
  return static_cast<Stored>(value);
}

void write_converted(OutputFile& file, const HostTensor& tensor, std::string_view type,
                     auto convert) {
  std::vector<decltype(convert(0.F))> stored(tensor.values.size());
  std::ranges::transform(tensor.values, stored.begin(), convert);
  write_npy_header(file, type, {tensor.shape.begin(), tensor.shape.end()});
  file.write_values(stored);
}

void write_tensor(OutputFile& file, const HostTensor& tensor) {
  switch (tensor.type) {
    case ValueType::float32:
      write_npy_header(file, "<f4", {tensor.shape.begin(), tensor.shape.end()});
      return file.write_values(tensor.values);
    case ValueType::float16:
      return write_converted(file, tensor, "<f2", to_fp16);
    case ValueType::float64:
      return write_converted(file, tensor, "<f8", [](float value) { return double{value}; });
    case ValueType::int8:
      return write_converted(file, tensor, "|i1", to_whole<std::int8_t>);
    case ValueType::uint8:
      return write_converted(file, tensor, "|u1", to_whole<std::uint8_t>);
    case ValueType::int32:
      return write_converted(file, tensor, "<i4", to_whole<std::int32_t>);
    case ValueType::int64:
      return write_converted(file, tensor, "<i8", to_whole<std::int64_t>);
    case ValueType::boolean:
      return write_converted(file, tensor, "|b1", to_whole<std::uint8_t>);
  }
}

}  // namespace

HostTensor load_tensor(const std::filesystem::path& path) {
  const InputFile file(path);
  if (!is_npy(file)) fail("{}: it is not a .npy array", file.name());
  const NpyHeader header = read_npy_header(file);
  std::vector<int> shape;
  for (const std::size_t size : header.dimensions) {
    if (!std::in_range<int>(size)) fail("{}: an axis of {} is too long", file.name(), size);
    shape.push_back(static_cast<int>(size));
  }
  const ValueType type = within(file.name(), [&] { return type_of_array(header); });
  return {shape, read_npy_numbers<float>(file, header, header.rows()), type};
}

HostTensor load_dump(const std::filesystem::path& path) {
  const InputFile file(path);
  if (is_npy(file)) return load_tensor(path);
  const std::size_t count = file.size() / sizeof(float);
  if (file.size() % sizeof(float) != 0 || !std::in_range<int>(count))
    fail("{}: its {} bytes are neither a .npy array nor float32 values", file.name(), file.size());
  return {{static_cast<int>(count)}, file.values<float>(0, count)};
}

void save_dump(const std::filesystem::path& path, const HostTensor& tensor) {
  OutputFile file(path);
  file.write_values(tensor.values);
  file.commit();
}

void save_tensor(const std::filesystem::path& path, const HostTensor& tensor) {
  within(path.string(), [&] { check_values_fill_shape(tensor); });
  OutputFile file(path);
  write_tensor(file, tensor);
  file.commit();
}

}  // namespace cnn
