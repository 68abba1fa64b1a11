#pragma once

#include <string>
#include <string_view>

// PoCL keeps its kernels in a folder of its own, and does not say when that is at fault.
namespace cnn {

/// For a platform that has no devices: why, if it is PoCL and its folder cannot be made.
std::string cache_fault_of(std::string_view platform);

/// From then on, if it is PoCL, advice_on_driver_crash() names its folder.
void note_platform_in_use(std::string_view platform);

}  // namespace cnn
