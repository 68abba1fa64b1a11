#include "cnn/tensor_files.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cnn/workbench.hpp"
#include "core/file_error.hpp"
#include "io/file/npy.hpp"

namespace cnn {
namespace {

struct NpyType {
  ValueType type;
  char kind;
};

constexpr std::array npy_types{NpyType{ValueType::float32, 'f'}, NpyType{ValueType::float16, 'f'},
                               NpyType{ValueType::float64, 'f'}, NpyType{ValueType::int8, 'i'},
                               NpyType{ValueType::uint8, 'u'},   NpyType{ValueType::int32, 'i'},
                               NpyType{ValueType::int64, 'i'},   NpyType{ValueType::boolean, 'b'}};

ValueType type_of_array(const NpyHeader& header) {
  for (const auto [type, kind] : npy_types) {
    if (kind == header.kind && size_of(type) == header.value_bytes) return type;
  }
  fail("expected floats, int8, uint8, int32, int64 or bool, found {}", header.describe());
}

/// NumPy has no bfloat16.
ValueType stored_type(ValueType type, bool raw) {
  return raw || type == ValueType::bfloat16 ? ValueType::float32 : type;
}

void write_header(OutputFile& file, ValueType type, const std::vector<int>& shape) {
  const char kind = std::ranges::find(npy_types, type, &NpyType::type)->kind;
  write_npy_header(file, fmt::format("{}{}{}", size_of(type) == 1 ? '|' : '<', kind, size_of(type)),
                   {shape.begin(), shape.end()});
}

}  // namespace

struct TensorReader::Source {
  explicit Source(const std::filesystem::path& path) : file(path) {
    if (!is_npy(file)) fail("{}: it is not a .npy array", file.name());
    header = read_npy_header(file);
  }

  InputFile file;
  NpyHeader header;
};

TensorReader::TensorReader(const std::filesystem::path& path)
    : source_(std::make_shared<Source>(path)),
      type_(within(source_->file.name(), [&] { return type_of_array(source_->header); })) {
  for (const std::size_t size : source_->header.dimensions) {
    if (!std::in_range<int>(size))
      fail("{}: an axis of {} is too long", source_->file.name(), size);
    shape_.push_back(static_cast<int>(size));
  }
}

HostTensor TensorReader::rows(std::size_t first, std::size_t count) const {
  const auto& [file, header] = *source_;
  if (first > header.rows() || count > header.rows() - first)
    fail("{}: it has no {} rows from {} on", file.name(), count, first);
  std::vector<int> shape = shape_;
  if (!shape.empty()) shape.front() = static_cast<int>(count);
  const HostTensor tensor = HostTensor::empty(shape, type_);
  if (tensor.size() > 0)
    read_npy_rows(file, header, first, {tensor.writable_data(), tensor.bytes().size()});
  return tensor;
}

HostTensor TensorReader::all() const { return rows(0, source_->header.rows()); }

TensorWriter::TensorWriter(const std::filesystem::path& path, const TensorInfo& output,
                           std::size_t images, bool raw)
    : file_(path),
      type_(stored_type(output.type, raw)),
      images_(images),
      image_values_(HostTensor(output.shape, type_, nullptr).size()),
      run_values_(output.batch_run > 0 ? output.batch_run : image_values_) {
  if (!raw) write_header(file_, type_, output.shape_for(images));
}

void TensorWriter::add(const HostTensor& part) {
  const std::size_t count = part.size() / image_values_;
  if (part.size() % image_values_ != 0 || count > images_ - done_)
    fail("{} values are not those of up to {} images", part.size(), images_ - done_);
  const HostTensor stored = part.as(type_);
  // Where images take turns, a part has a stretch of every turn.
  const auto run_bytes = static_cast<std::int64_t>(run_values_ * size_of(type_));
  const auto runs = static_cast<std::int64_t>(image_values_ / run_values_);
  const auto others = static_cast<std::int64_t>(images_ - count);
  for (std::int64_t run = 0; run < runs; ++run) {
    if (run > 0) file_.skip(others * run_bytes);
    file_.write_values(stored.bytes().subspan(run * count * run_bytes, count * run_bytes));
  }
  done_ += count;
  if (done_ == images_) return file_.commit();
  file_.skip(-(runs - 1) * static_cast<std::int64_t>(images_) * run_bytes);
}

HostTensor load_tensor(const std::filesystem::path& path) { return TensorReader(path).all(); }

HostTensor load_dump(const std::filesystem::path& path) {
  const InputFile file(path);
  if (is_npy(file)) return load_tensor(path);
  const std::size_t count = file.size() / sizeof(float);
  if (file.size() % sizeof(float) != 0 || !std::in_range<int>(count))
    fail("{}: its {} bytes are neither a .npy array nor float32 values", file.name(), file.size());
  return {{static_cast<int>(count)}, file.values<float>(0, count)};
}

void save_dump(const std::filesystem::path& path, const HostTensor& tensor) {
  const HostTensor stored = within(path.string(), [&] { return tensor.as(ValueType::float32); });
  OutputFile file(path);
  file.write_values(stored.bytes());
  file.commit();
}

void save_tensor(const std::filesystem::path& path, const HostTensor& tensor) {
  const HostTensor stored =
      within(path.string(), [&] { return tensor.as(stored_type(tensor.type, false)); });
  OutputFile file(path);
  write_header(file, stored.type, stored.shape);
  file.write_values(stored.bytes());
  file.commit();
}

}  // namespace cnn
