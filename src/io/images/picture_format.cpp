#include "io/images/picture_format.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "core/fail.hpp"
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
                                        PictureSignature{"AVIF", "", 4, "ftypavi"},
                                        PictureSignature{"HEIC", "", 4, "ftyphe"},
                                        PictureSignature{"HEIF", "", 4, "ftypmif1"},
                                        PictureSignature{"HEIF", "", 4, "ftypmsf1"},
                                        PictureSignature{"JPEG XL", "\0\0\0\x0CJXL "sv},
                                        PictureSignature{"JPEG 2000", "\0\0\0\x0CjP  "sv},
                                        PictureSignature{"JPEG 2000", "\xFF\x4F\xFF\x51"},
                                        PictureSignature{"Photoshop", "8BPS\0"sv},
                                        PictureSignature{"OpenEXR", "v/1\x01\x02"},
                                        PictureSignature{"QOI", "qoif\0"sv},
                                        PictureSignature{"DICOM", "", 128, "DICM"}};

bool has_picture_extension(const std::filesystem::path& path) {
  constexpr std::array extensions{".png", ".jpg", ".jpeg", ".webp", ".bmp", ".ppm", ".pgm", ".pnm"};
  return std::ranges::count(extensions, extension_of(path)) != 0;
}

std::string_view format_of_file(const InputFile& file) {
  const std::string head = file.head(picture_signature_bytes);
  // Two bytes alone would also start some raw images.
  if (head.starts_with("\xFF\x0A") && extension_of(file.path()) == ".jxl") return "JPEG XL";
  if (head.starts_with("\xFF\xD8") && !head.starts_with("\xFF\xD8\xFF")) return {};
  return picture_format(head);
}

/// What cannot be opened, such as a broken link, is no picture.
std::string_view format_of_stray(const std::filesystem::path& path) try {
  return format_of_file(InputFile(path));
} catch (const InputError&) {
  return {};
}

}  // namespace

std::string_view picture_format(std::string_view head) {
  for (const auto& [format, start, offset, mark] : picture_signatures) {
    if (head.starts_with(start) && part_of(head, offset).starts_with(mark)) return format;
  }
  return {};
}

bool is_picture(const InputFile& file) {
  return has_picture_extension(file.path()) || !format_of_file(file).empty();
}

bool is_readable_picture(const std::filesystem::path& path) {
  if (has_picture_extension(path)) return true;
  const std::string_view format = format_of_stray(path);
  return format == "PNG" || format == "JPEG" || format == "WebP";
}

std::string note_on_unread_pictures(std::span<const std::filesystem::path> strays) {
  std::map<std::string_view, std::size_t> counts;
  for (const std::filesystem::path& path : strays) ++counts[format_of_stray(path)];
  counts.erase("");
  std::string note;
  for (const auto& [format, count] : counts) {
    note += fmt::format("{} {} in {}", note.empty() ? ". Convert those that are pictures:" : ",",
                        count, format);
  }
  return note;
}

}  // namespace cnn
