#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "cnn/shape.hpp"

namespace cnn {

/// Gives row after row of a picture, as [x][channel].
using PictureRows = std::function<const std::uint8_t*(int y)>;

/// Hands the file to `write` in small pieces. A `mark` is the name of an empty chunk that follows
/// the header.
void write_png(const Shape& shape, const PictureRows& rows,
               std::function<void(std::string_view)> write, std::string_view mark = {});

}  // namespace cnn
