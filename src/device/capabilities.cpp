#include "device/capabilities.hpp"

#include <array>

namespace cnn {

std::string_view to_string(DeviceKind kind) {
  constexpr std::array names{"cpu", "gpu", "other"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view to_string(Instructions instructions) {
  constexpr std::array names{"portable OpenCL C",
                             "AVX2",
                             "AVX-512 BW",
                             "AVX-512 VNNI",
                             "AVX-512 BF16",
                             "AMX",
                             "packed halves",
                             "fdot2",
                             "8-bit dot products",
                             "sdot4",
                             "sudot4",
                             "dp4a",
                             "XMX of 8 lanes",
                             "XMX of 16 lanes",
                             "RDNA 3 WMMA",
                             "RDNA 4 WMMA",
                             "Turing mma.sync",
                             "mma.sync",
                             "wgmma with tensor maps",
                             "wgmma"};
  return names.at(static_cast<std::size_t>(instructions));
}

std::string Capabilities::obstacle(Precision precision) const {
  if (!info.unusable.empty()) return info.unusable;
  if (precision == Precision::tf32 && !has(Instructions::mma_sync)) {
    return "it needs the tensor cores of an NVIDIA GPU from Ampere on";
  }
  return {};
}

}  // namespace cnn
