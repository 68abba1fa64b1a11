#pragma once

#include <filesystem>
#include <string_view>

#include "io/file/input_file.hpp"

namespace cnn {

inline constexpr std::string_view readable_pictures =
    "PNG, JPEG, WebP, AVIF, TIFF, GIF, BMP or PPM";

/// The name of the format of a file that starts with `head`, or an empty one.
std::string_view picture_format(std::string_view head);

// These hold for formats that are not read too.

bool is_named_as_picture(std::string_view name);
/// By its name or its content.
bool is_picture(const InputFile& file);
/// The same for a file in a folder. What cannot be opened and has no extension may be one too, or a
/// broken link to a whole class of them.
bool may_be_picture(const std::filesystem::path& path);

}  // namespace cnn
