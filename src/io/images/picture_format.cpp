#include "io/images/picture_format.hpp"

#include <algorithm>
#include <array>

#include "cnn/error.hpp"
#include "io/file/text.hpp"
#include "io/images/binary_fields.hpp"

namespace cnn {
namespace {

using namespace std::string_view_literals;

struct PictureSignature {
  std::string_view format;
  std::string_view start;
  std::size_t offset = 0;
  std::string_view mark;  ///< At that offset.
};

constexpr std::size_t picture_signature_bytes = 132;
constexpr std::array picture_signatures{PictureSignature{"PNG", "\x89PNG"},
                                        PictureSignature{"JPEG", "\xFF\xD8"},
                                        PictureSignature{"WebP", "RIFF", 8, "WEBP"},
                                        PictureSignature{"TIFF", "II*\0"sv},
                                        PictureSignature{"TIFF", "MM\0*"sv},
                                        PictureSignature{"TIFF", "II+\0\x08\0"sv},
                                        PictureSignature{"TIFF", "MM\0+\0\x08"sv},
                                        PictureSignature{"GIF", "GIF8", 5, "a"},
                                        PictureSignature{"BMP", "BM", 15, "\0\0\0"sv},
                                        PictureSignature{"PPM", "P5\n"},
                                        PictureSignature{"PPM", "P6\n"},
                                        PictureSignature{"HEIC", "", 4, "ftyphe"},
                                        PictureSignature{"HEIF", "", 4, "ftypmif1"},
                                        PictureSignature{"HEIF", "", 4, "ftypmsf1"},
                                        PictureSignature{"JPEG XL", "\0\0\0\x0CJXL "sv},
                                        PictureSignature{"JPEG 2000", "\0\0\0\x0CjP  "sv},
                                        PictureSignature{"JPEG 2000", "\xFF\x4F\xFF\x51"},
                                        PictureSignature{"Photoshop", "8BPS\0"sv},
                                        PictureSignature{"OpenEXR", "v/1\x01\x02"},
                                        PictureSignature{"Radiance", "#?RADIANCE"},
                                        PictureSignature{"QOI", "qoif\0"sv},
                                        PictureSignature{"DICOM", "", 128, "DICM"}};

/// AVIF may be any of the brands in the file's first box.
bool has_avif_brand(std::string_view head) {
  const std::string_view box = part_of(head, 0, number_at(head, 0, 4, std::endian::big));
  if (part_of(box, 4, 4) != "ftyp") return false;
  for (std::size_t at = 8; at < box.size(); at += 4) {
    if (box.substr(at, 4) == "avif" || box.substr(at, 4) == "avis") return true;
  }
  return false;
}

bool starts_as_picture(const InputFile& file) {
  const std::string head = file.head(picture_signature_bytes);
  // Two bytes alone would also start some raw images.
  if (head.starts_with("\xFF\xD8") && !head.starts_with("\xFF\xD8\xFF")) return false;
  return !picture_format(head).empty();
}

}  // namespace

std::string_view picture_format(std::string_view head) {
  if (has_avif_brand(head)) return "AVIF";
  for (const auto& [format, start, offset, mark] : picture_signatures) {
    if (head.starts_with(start) && part_of(head, offset).starts_with(mark)) return format;
  }
  return {};
}

bool is_named_as_picture(std::string_view name) {
  constexpr std::array extensions{
      ".png",  ".apng", ".jpg",  ".jpeg", ".jpe", ".jfif", ".webp", ".avif", ".tif",
      ".tiff", ".gif",  ".bmp",  ".dib",  ".ppm", ".pgm",  ".pnm",  ".pbm",  ".pam",
      ".pfm",  ".heic", ".heif", ".hif",  ".jxl", ".jxr",  ".jp2",  ".j2k",  ".tga",
      ".pcx",  ".ico",  ".dds",  ".psd",  ".xcf", ".exr",  ".qoi",  ".sgi",  ".svg",
      ".dcm",  ".dng",  ".cr2",  ".cr3",  ".nef", ".arw",  ".orf",  ".raf",  ".rw2"};
  const std::size_t dot = name.rfind('.');
  return dot != std::string_view::npos &&
         std::ranges::count(extensions, lower_case(name.substr(dot))) != 0;
}

bool is_picture(const InputFile& file) {
  return is_named_as_picture(file.name()) || starts_as_picture(file);
}

bool may_be_picture(const std::filesystem::path& path) try {
  return is_named_as_picture(path.string()) || starts_as_picture(InputFile(path));
} catch (const InputError&) {
  std::error_code ignored;
  return !path.has_extension() && !is_other(path, ignored);
}

}  // namespace cnn
