#include "core/host_tensor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "core/copy_values.hpp"
#include "core/fail.hpp"

namespace cnn {
namespace {

std::size_t count_of(const std::vector<int>& shape) {
  double count = 1;  // So that no shape can overflow into agreement.
  for (const int size : shape) count *= size;
  if (count > 0x1p53 || std::ranges::any_of(shape, [](int size) { return size < 0; }))
    fail("no tensor can be [{}]", fmt::join(shape, ", "));
  return static_cast<std::size_t>(count);
}

HostTensor::Strides c_strides(const std::vector<int>& shape, ValueType type) {
  HostTensor::Strides strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(),
                      static_cast<std::ptrdiff_t>(size_of(type)), std::multiplies());
  return strides;
}

}  // namespace

std::string_view to_string(ValueType type) {
  constexpr std::array names{"float32", "float16", "bfloat16", "float64", "int8",
                             "uint8",   "int32",   "int64",    "bool"};
  return names.at(static_cast<std::size_t>(type));
}

std::size_t size_of(ValueType type) {
  constexpr std::array sizes{4, 2, 2, 8, 1, 1, 4, 8, 1};
  return sizes.at(static_cast<std::size_t>(type));
}

HostTensor::HostTensor(std::vector<int> sizes, ValueType numbers,
                       std::shared_ptr<const KeptValues> kept)
    : shape(std::move(sizes)),
      type(numbers),
      room_(size() * size_of(type)),
      kept_(std::move(kept)) {}

HostTensor HostTensor::empty(std::vector<int> shape, ValueType type) {
  const std::shared_ptr<void> memory(::operator new(count_of(shape) * size_of(type)),
                                     [](void* block) { ::operator delete(block); });
  return view(std::move(shape), type, memory.get(), {}, memory);
}

HostTensor HostTensor::view(std::vector<int> shape, ValueType type, void* first, Strides strides,
                            std::shared_ptr<const void> owner) {
  if (!strides.empty() && strides.size() != shape.size())
    fail("a tensor of {} axes cannot have {} strides", shape.size(), strides.size());
  HostTensor tensor(std::move(shape), type, nullptr);
  tensor.first_ = static_cast<std::byte*>(first);
  tensor.writable_ = true;
  tensor.owner_ = std::move(owner);
  const Strides usual = c_strides(tensor.shape, type);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (tensor.shape[axis] < 2 || tensor.room_ == 0) strides[axis] = usual[axis];
  }
  if (!strides.empty() && strides != usual) {
    tensor.strides_ = std::move(strides);
    tensor.strided_shape_ = tensor.shape;
  }
  return tensor;
}

HostTensor HostTensor::view(std::vector<int> shape, ValueType type, const void* first,
                            Strides strides, std::shared_ptr<const void> owner) {
  HostTensor tensor =
      view(std::move(shape), type, const_cast<void*>(first), std::move(strides), std::move(owner));
  tensor.writable_ = false;
  return tensor;
}

HostTensor HostTensor::as(ValueType wanted) const {
  check();
  if (type == wanted && is_in_c_order() && !is_on_device()) return *this;
  HostTensor copy = empty(shape, wanted);
  const std::span bytes(copy.first_, copy.room_);
  if (is_on_device()) {
    const HostTensor fetched = kept_->fetch();
    HostTensor own = empty(shape, type);
    scatter(fetched.type, fetched.bytes(), own, 0);
    return own.as(wanted);
  }
  gather(*this, 0, wanted, bytes);
  return copy;
}

HostTensor HostTensor::rows(int first, int count) const {
  if (shape.empty() || first < 0 || count < 0 || count > shape.front() - first)
    fail("a tensor of [{}] has no {} rows from {} on", fmt::join(shape, ", "), count, first);
  std::vector<int> sizes = shape;
  sizes.front() = count;
  HostTensor part = view(sizes, type, data() + first * strides().front(), strides(), owner_);
  part.writable_ = writable_;
  return part;
}

HostTensor HostTensor::transposed(const std::vector<int>& axes) const {
  std::vector<int> sizes(shape.size());
  std::iota(sizes.begin(), sizes.end(), 0);
  if (!std::ranges::is_permutation(axes, sizes))
    fail("[{}] is no order of {} axes", fmt::join(axes, ", "), shape.size());
  const Strides own = strides();
  Strides turned(shape.size());
  std::ranges::transform(axes, sizes.begin(), [&](int axis) { return shape[axis]; });
  std::ranges::transform(axes, turned.begin(), [&](int axis) { return own[axis]; });
  HostTensor other = view(sizes, type, data(), turned, owner_);
  other.writable_ = writable_;
  return other;
}

std::size_t HostTensor::size() const { return count_of(shape); }

HostTensor::Strides HostTensor::strides() const {
  return is_in_c_order() ? c_strides(shape, type) : strides_;
}

bool HostTensor::is_in_c_order() const { return strides_.empty(); }

void HostTensor::check() const {
  if (size() * size_of(type) != room_)
    fail("it is [{}], but has {} values", fmt::join(shape, ", "), room_ / size_of(type));
  if (!is_in_c_order() && shape != strided_shape_)
    fail("its strides are not for the shape [{}]", fmt::join(shape, ", "));
}

const std::byte* HostTensor::data() const {
  check();
  if (is_on_device()) fail("it was kept on the device; as() fetches it");
  return first_;
}

std::byte* HostTensor::writable_data() const {
  std::ignore = data();
  if (!writable_ && room_ > 0) fail("it is read-only");
  return first_;
}

std::span<const std::byte> HostTensor::bytes_of(ValueType wanted) const {
  if (wanted != type) fail("the tensor holds {}, not {}", to_string(type), to_string(wanted));
  if (!is_in_c_order()) fail("the tensor's values are not in C order");
  return {data(), room_};
}

std::vector<int> TensorInfo::shape_for(std::size_t images) const {
  std::vector<int> sizes = shape;
  if (images == 1) return sizes;
  if (batch_axis < 0) sizes.insert(sizes.begin(), 1);
  int& size = sizes.at(std::max(batch_axis, 0));
  if (!std::in_range<int>(size * images))
    fail("for {} images, an axis of the output '{}' would be too long", images, name);
  size *= static_cast<int>(images);
  return sizes;
}

std::span<const std::byte> extent_of(const HostTensor& tensor) {
  if (tensor.size() == 0) return {};
  const std::byte* low = tensor.data();
  const std::byte* high = low + size_of(tensor.type);
  for (std::size_t axis = 0; const std::ptrdiff_t stride : tensor.strides())
    (stride < 0 ? low : high) += stride * (tensor.shape[axis++] - 1);
  return {low, high};
}

bool overlap(std::span<const std::byte> one, std::span<const std::byte> other) {
  const std::less<> before;
  return !one.empty() && !other.empty() && before(one.data(), other.data() + other.size()) &&
         before(other.data(), one.data() + one.size());
}

}  // namespace cnn
