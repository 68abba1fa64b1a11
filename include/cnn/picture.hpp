#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "cnn/preparation.hpp"
#include "cnn/shape.hpp"
#include "cnn/window.hpp"

#pragma GCC visibility push(default)
namespace cnn {

struct Picture {
  Shape shape;                       ///< Grey or RGB, and with 2 or 4 channels also alpha.
  std::vector<std::uint8_t> pixels;  ///< [y][x][channel]
};

/// Takes PNG, JPEG, WebP, AVIF, TIFF, GIF, BMP and PPM, and turns it upright as the file says. An
/// animation gives its first frame.
Picture load_picture(const std::filesystem::path& path);
/// The bytes of a PNG file.
std::string encode_png(const Picture& picture);
/// Writes PNG.
void save_picture(const std::filesystem::path& path, const Picture& picture);

/// As pictures are fitted to a model by default.
Picture stretched(Picture picture, Extent size);
/// As they are fitted with that preparation. The channels keep their order: a Session sees to that.
Picture prepared(Picture picture, Extent size, const Preparation& preparation);

struct PictureKernel {
  Extent size;
  std::vector<float> weights;  ///< [y][x]
};

/// Takes a text or CSV file with a row of numbers or fractions on each line. Both sides are odd.
PictureKernel load_picture_kernel(const std::filesystem::path& path);

}  // namespace cnn
#pragma GCC visibility pop
