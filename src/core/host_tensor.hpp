#pragma once

#include "cnn/tensor.hpp"

namespace cnn {

/// The values of a tensor that lies on a device.
class KeptValues {
 public:
  virtual ~KeptValues() = default;

  /// In host memory, as a flat tensor of whatever type the device holds them in.
  [[nodiscard]] virtual HostTensor fetch() const = 0;
};

/// From the lowest byte of a tensor in host memory to its highest.
std::span<const std::byte> extent_of(const HostTensor& tensor);

bool overlap(std::span<const std::byte> one, std::span<const std::byte> other);

}  // namespace cnn
