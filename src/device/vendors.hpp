#pragma once

#include <string>

#include "device/capabilities.hpp"
#include "device/opencl.hpp"

// Everything that depends on who made the device or its driver.
namespace cnn {

/// Adds what the standard queries do not tell. The engine proves each instruction before use.
void add_vendor_capabilities(const cl::Device& device, Capabilities& capabilities);

/// NVIDIA's compiler cannot be told to target sm_90a, which wgmma needs. Kernels therefore write
/// such instructions as PTX comments that start with this mark.
inline constexpr std::string_view hopper_mark = "//@";

/// Turns those comments into instructions, and the target into sm_90a.
std::string enable_hopper_instructions(const std::string& ptx);

}  // namespace cnn
