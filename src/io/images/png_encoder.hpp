#pragma once

#include <functional>
#include <string_view>

#include "cnn/picture.hpp"

namespace cnn {

/// Hands the file to `write` in small pieces. A `mark` is the name of an empty chunk that follows
/// the header.
void write_png(const Picture& picture, std::function<void(std::string_view)> write,
               std::string_view mark = {});

}  // namespace cnn
