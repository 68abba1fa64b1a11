#pragma once

#include <string>

namespace cnn {

/// Rewrites a binary PPM or PGM file with samples from 0 to 255, and returns any other file as it
/// is. stb neither scales samples to their stated maximum nor orders 16-bit ones rightly.
std::string with_8_bit_samples(std::string encoded);

}  // namespace cnn
