#pragma once

#include <string>

#include "device/context.hpp"

namespace cnn {

/// No vendor promises that inline assembly works, so a small convolution proves it first.
/// Returns why `instructions` failed at this precision; empty if they ran right.
std::string try_instructions(Context& context, Instructions instructions, Precision precision);

}  // namespace cnn
