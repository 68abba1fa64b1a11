#pragma once

#include <string>

#include "device/capabilities.hpp"

// The quirks of drivers, and a CPU's instructions. A GPU's are in gpu_arithmetic.hpp.
namespace cnn {

/// Adds what no query tells. The engine proves each instruction before use.
void add_vendor_capabilities(Capabilities& capabilities);

/// Throws a DeviceError if the driver's compiler would end the process for want of disk space.
void require_room_to_build(const DeviceInfo& device);
/// What to add to the news that a driver could not build these instructions.
std::string_view driver_needed_for(Instructions instructions);

/// NVIDIA's compiler cannot be told to target sm_90a, which wgmma needs. Kernels therefore write
/// such instructions as PTX comments that start with this mark.
inline constexpr std::string_view hopper_mark = "//@";

/// Nor can it be told to save registers. A kernel writes this mark as a PTX comment, and after it
/// how many of its work-groups a multiprocessor should hold.
inline constexpr std::string_view resident_mark = "//resident ";

/// Whether a kernel's source holds either mark, and so is built again from edited PTX.
bool has_ptx_marks(std::string_view source);
/// For a user's source, in which they are mere comments.
std::string without_ptx_marks(std::string source);
/// Turns the first kind of comment into instructions for sm_90a, and the second into a directive.
std::string follow_ptx_marks(std::string ptx);

}  // namespace cnn
