#pragma once

#include <span>

#include "engine/run/call.hpp"

namespace cnn {

/// One call of all their images in turn. They have one signature, keep nothing on the device, and
/// must outlast it.
Call joined(std::span<const Call* const> calls);

}  // namespace cnn
