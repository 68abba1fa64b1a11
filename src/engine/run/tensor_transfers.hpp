#pragma once

#include <optional>
#include <string>
#include <utility>

#include "core/host_tensor.hpp"
#include "engine/plan/edge.hpp"
#include "engine/run/call.hpp"

// How a caller's tensor gets to a device and back, with as little copying as its place allows.
namespace cnn {

Element element_holding(ValueType type);

/// A tensor's values on a device, in C order.
class DeviceValues final : public KeptValues {
 public:
  DeviceValues(const Context& context, std::size_t count, ValueType stored);

  [[nodiscard]] HostTensor fetch() const override;
  /// Null unless the tensor lies where this context's kernels can read it.
  static const DeviceValues* of(const HostTensor& tensor, const Context& context);

  [[nodiscard]] const cl::Buffer& buffer() const { return buffer_; }
  [[nodiscard]] ValueType type() const { return type_; }

 private:
  std::shared_ptr<DeviceMemory> memory_;
  cl::Buffer buffer_;
  std::size_t count_;
  ValueType type_;
};

/// Whether the device can work on the tensor as it lies, if it wants values of that type.
bool lies_ready(const Context& context, const HostTensor& tensor, ValueType type);

/// These move a tensor whose images are `image_values` each, which the device holds as `type`.
/// `label` starts the message for a value that does not fit.
Transfer transfer_from(const Context& context, const HostTensor& tensor, ValueType type,
                       std::size_t image_values, const std::string& label);
Transfer transfer_to(const Context& context, const HostTensor& tensor, ValueType type,
                     std::size_t image_values, const std::string& label);

/// For a tensor of [image][channel][y][x] or [image][y][x][channel], as `layout` says: itself, or
/// its view in the other layout if its memory lies that way.
std::pair<HostTensor, Layout> in_order_of_memory(const HostTensor& tensor, const Shape& image,
                                                 Layout layout);

/// Its values are not set. A large one lies where the device reaches it, while there is room there.
HostTensor result_tensor(const Context& context, std::vector<int> shape, ValueType type);

}  // namespace cnn
