#pragma once

#include <string>

namespace cnn {

/// Rewrites a BMP file with a whole palette, if it has one, and no gap before its pixels; returns
/// any other file as it is. What stb makes of a gap or of a short palette depends on its version.
std::string with_plain_bmp_layout(std::string encoded);

}  // namespace cnn
