#pragma once

#include "cnn/preparation.hpp"
#include "json/json.hpp"

namespace cnn {

/// The "pictures" of a description's input.
Preparation read_preparation(const Json& object);
Json write_preparation(const Preparation& preparation);

int to_picture_side(const Json& value);
/// One number, [height, width], timm's [channels, height, width], or an object.
Extent to_picture_extent(const Json& value);
bool to_switch(const Json& value);

}  // namespace cnn
