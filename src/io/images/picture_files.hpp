#pragma once

#include <string>

#include "cnn/picture.hpp"
#include "io/file/input_file.hpp"
#include "io/images/picture_decoder.hpp"
#include "io/images/png_encoder.hpp"

// Whole pictures, beside the calls of cnn/picture.hpp.
namespace cnn {

/// With 1 or 3 channels, or for 0 with its own.
Picture decode_upright(PictureDecoder& decoder, int channels);
/// When upright.
Extent size_of_picture(const InputFile& file);
/// Whether a file that starts so is as save_picture() wrote it.
bool is_saved_picture(std::string_view head);

/// For a picture that is never in memory whole.
void save_picture(const std::filesystem::path& path, const Shape& shape, const PictureRows& rows);

}  // namespace cnn
