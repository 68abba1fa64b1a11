#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "io/file/input_file.hpp"

namespace cnn {

inline constexpr std::string_view readable_pictures = "PNG, JPEG, WebP, BMP or PPM";

/// The name of the format of a file that starts with `head`, or an empty one.
std::string_view picture_format(std::string_view head);

/// Whether it is a picture by its content or its name, even in a format that is not read.
bool is_picture(const InputFile& file);
/// Whether a file in a folder is one to read: by its name, or else by its content.
bool is_readable_picture(const std::filesystem::path& path);

/// For the end of a message on files that were passed over: names the formats of the pictures among
/// them. Empty if there are none.
std::string note_on_unread_pictures(std::span<const std::filesystem::path> strays);

}  // namespace cnn
