#include "engine/run/tensor_transfers.hpp"

#include <cstdint>
#include <cstdlib>

#include "core/copy_values.hpp"
#include "core/fail.hpp"

namespace cnn {
namespace {

Transfer transfer_between(const Context& context, const HostTensor& tensor, ValueType type,
                          std::size_t image_values, const std::string& label, auto copy) {
  Transfer transfer{image_values * size_of(type)};
  if (const DeviceValues* kept = DeviceValues::of(tensor, context)) {
    transfer.buffer = kept->buffer();
  } else if (lies_ready(context, tensor, type)) {
    transfer.memory = const_cast<std::byte*>(tensor.data());
  } else {
    const Stores stores = context.capabilities().discrete ? Stores::streamed : Stores::cached;
    transfer.copy = [=](std::size_t offset, std::span<std::byte> staged) {
      try {
        copy(tensor, offset / size_of(type), staged, stores);
      } catch (const InputError& error) {
        const bool narrowed = type == ValueType::float16 && tensor.type != type;
        fail("{}{}: {}{}", label, narrowed ? " passed 65,504" : "", error.what(),
             narrowed ? ". Use fp32" : "");
      }
    };
  }
  return transfer;
}

}  // namespace

Element element_holding(ValueType type) {
  if (type == ValueType::float16) return Element::f16;
  if (type == ValueType::bfloat16) return Element::bf16;
  if (type == ValueType::int32) return Element::i32;
  return size_of(type) == 1 ? Element::u8 : Element::f32;
}

DeviceValues::DeviceValues(const Context& context, std::size_t count, ValueType stored)
    : memory_(context.memory()), count_(count), type_(stored) {
  const std::size_t bytes = count * size_of(stored);
  if (bytes > context.capabilities().largest_buffer) {
    fail("a tensor that is kept on the device may have {} MiB, and this one has {}",
         context.capabilities().largest_buffer >> 20, bytes >> 20);
  }
  buffer_ = context.allocate(bytes);
}

HostTensor DeviceValues::fetch() const {
  HostTensor values = HostTensor::empty({static_cast<int>(count_)}, type_);
  with_device_errors([&] {
    memory_->queue().enqueueReadBuffer(buffer_, CL_TRUE, 0, values.bytes().size(),
                                       values.writable_data());
  });
  return values;
}

const DeviceValues* DeviceValues::of(const HostTensor& tensor, const Context& context) {
  const auto* values = static_cast<const DeviceValues*>(tensor.kept());
  return values != nullptr && values->memory_ == context.memory() ? values : nullptr;
}

bool lies_ready(const Context& context, const HostTensor& tensor, ValueType type) {
  return tensor.type == type && tensor.is_in_c_order() &&
         reinterpret_cast<std::uintptr_t>(tensor.data()) % size_of(type) == 0 &&
         context.memory()->reaches(tensor.bytes());
}

Transfer transfer_from(const Context& context, const HostTensor& tensor, ValueType type,
                       std::size_t image_values, const std::string& label) {
  return transfer_between(context, tensor, type, image_values, label,
                          [type](const HostTensor& from, std::size_t first, auto staged,
                                 Stores stores) { gather(from, first, type, staged, stores); });
}

Transfer transfer_to(const Context& context, const HostTensor& tensor, ValueType type,
                     std::size_t image_values, const std::string& label) {
  return transfer_between(context, tensor, type, image_values, label,
                          [type](const HostTensor& to, std::size_t first, auto staged,
                                 Stores stores) { scatter(type, staged, to, first, stores); });
}

std::pair<HostTensor, Layout> in_order_of_memory(const HostTensor& tensor, const Shape& image,
                                                 Layout layout) {
  if (tensor.is_in_c_order() || tensor.shape.size() != 4) return {tensor, layout};
  const bool is_planar = layout == planar;
  const HostTensor other =
      tensor.transposed(is_planar ? std::vector{0, 2, 3, 1} : std::vector{0, 3, 1, 2});
  const bool is_the_image = tensor.shape[is_planar ? 1 : 3] == image.channels &&
                            tensor.shape[is_planar ? 2 : 1] == image.height;
  if (!is_the_image || image.channels == 1 ||
      std::abs(other.strides().back()) >= std::abs(tensor.strides().back()))
    return {tensor, layout};
  return {other, is_planar ? interleaved : planar};
}

HostTensor result_tensor(const Context& context, std::vector<int> shape, ValueType type) {
  // Less is copied in a few microseconds. The other half of the room is for Session::empty().
  constexpr std::size_t bytes_worth_lending = 128 << 10;
  const std::size_t bytes = HostTensor(shape, type, nullptr).size() * size_of(type);
  const std::shared_ptr<void> lent =
      bytes >= bytes_worth_lending ? context.memory()->lend(bytes, DeviceMemory::most_bytes / 2)
                                   : nullptr;
  if (!lent) return HostTensor::empty(std::move(shape), type);
  return HostTensor::view(std::move(shape), type, lent.get(), {}, lent);
}

}  // namespace cnn
