#include "core/copy_values.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "core/fail.hpp"

namespace cnn {
namespace {

struct StridedAxis {
  std::size_t size;
  std::ptrdiff_t stride;
};

/// The innermost first, with those joined that lie end to end.
std::vector<StridedAxis> joined_axes(const HostTensor& tensor) {
  const HostTensor::Strides strides = tensor.strides();
  std::vector<StridedAxis> axes{{1, static_cast<std::ptrdiff_t>(size_of(tensor.type))}};
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    const auto size = static_cast<std::size_t>(tensor.shape[axis]);
    StridedAxis& inner = axes.back();
    if (size == 1) continue;
    if (inner.size == 1) inner.stride = strides[axis];
    if (strides[axis] == inner.stride * static_cast<std::ptrdiff_t>(inner.size)) {
      inner.size *= size;
    } else {
      axes.push_back({size, strides[axis]});
    }
  }
  return axes;
}

template <std::size_t size>
void copy_spaced(const std::byte* from, std::ptrdiff_t from_step, std::byte* to,
                 std::ptrdiff_t to_step, std::ptrdiff_t count) {
  for (std::ptrdiff_t index = 0; index < count; ++index)
    std::memcpy(to + index * to_step, from + index * from_step, size);
}

auto spaced_copier(ValueType type) {
  constexpr std::array copiers{copy_spaced<1>, copy_spaced<2>, copy_spaced<4>, copy_spaced<8>};
  return copiers.at(std::countr_zero(size_of(type)));
}

/// Spaced values pass through a block that stays in the cache, so that converting is dense.
constexpr std::size_t block_values = 2048;
using ValueBlock = std::array<std::byte, block_values * sizeof(double)>;

/// Calls `copy(offset, stride, done, length)` for runs along the tensor's innermost axis.
void for_runs(const HostTensor& tensor, std::size_t first, std::size_t count, ValueType made,
              const auto& copy) {
  if (first + count > tensor.size()) fail("the tensor has only {} values", tensor.size());
  const std::vector<StridedAxis> axes = joined_axes(tensor);
  const auto [width, stride] = axes.front();
  const bool spaced = std::cmp_not_equal(stride, size_of(tensor.type));
  for (std::size_t done = 0; done < count;) {
    std::ptrdiff_t offset = 0;
    for (std::size_t rest = first + done; const StridedAxis& axis : axes) {
      offset += static_cast<std::ptrdiff_t>(rest % axis.size) * axis.stride;
      rest /= axis.size;
    }
    const std::size_t length =
        std::min({count - done, width - (first + done) % width, spaced ? block_values : width});
    try {
      copy(offset, stride, done, length);
    } catch (const MisfitValue& misfit) {
      fail("value {} is {}, which {} cannot hold", first + done + misfit.index, misfit.value,
           to_string(made));
    }
    done += length;
  }
}

}  // namespace

void gather(const HostTensor& from, std::size_t first, ValueType to_type, std::span<std::byte> to,
            Stores stores) {
  const auto size = static_cast<std::ptrdiff_t>(size_of(from.type));
  const std::byte* data = from.data();
  ValueBlock block;
  for_runs(from, first, to.size() / size_of(to_type), to_type,
           [&](std::ptrdiff_t offset, std::ptrdiff_t stride, std::size_t done, std::size_t length) {
             if (stride != size)
               spaced_copier(from.type)(data + offset, stride, block.data(), size, length);
             convert(from.type, stride != size ? block.data() : data + offset, to_type,
                     &to[done * size_of(to_type)], length, Misfit::refuse, stores);
           });
}

void scatter(ValueType from_type, std::span<const std::byte> from, const HostTensor& to,
             std::size_t first, Stores stores) {
  const auto size = static_cast<std::ptrdiff_t>(size_of(to.type));
  std::byte* data = to.writable_data();
  ValueBlock block;
  for_runs(to, first, from.size() / size_of(from_type), to.type,
           [&](std::ptrdiff_t offset, std::ptrdiff_t stride, std::size_t done, std::size_t length) {
             convert(from_type, &from[done * size_of(from_type)], to.type,
                     stride != size ? block.data() : data + offset, length, Misfit::round,
                     stride != size ? Stores::cached : stores);
             if (stride != size)
               spaced_copier(to.type)(block.data(), size, data + offset, stride, length);
           });
}

}  // namespace cnn
