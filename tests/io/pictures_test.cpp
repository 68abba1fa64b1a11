// tests/python/test_pictures.py compares the pixels with Pillow's.

#include <stb_image_write.h>
#include <webp/encode.h>
#include <zlib.h>

#include <random>

#include "cnn/dataset.hpp"
#include "cnn/picture.hpp"
#include "io/images/image_size.hpp"
#include "io/images/picture_folder.hpp"
#include "io/images/pictures.hpp"
#include "support/colours.hpp"
#include "support/refusal.hpp"
#include "support/system.hpp"

namespace cnn::test {
namespace {

using namespace std::string_literals;
using Levels = std::vector<std::uint8_t>;

Picture noisy_picture(int height, int width) {
  std::mt19937 random(height * 1000 + width);
  Picture picture{{3, height, width}};
  while (picture.pixels.size() < picture.shape.size()) picture.pixels.push_back(random() % 256);
  return picture;
}

std::string jpeg_file(const Picture& picture) {
  std::string file;
  const auto append = [](void* text, void* bytes, int count) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), count);
  };
  stbi_write_jpg_to_func(append, &file, picture.shape.width, picture.shape.height, 3,
                         picture.pixels.data(), 90);
  return file;
}

std::string webp_file(const Picture& picture) {
  const int width = picture.shape.width;
  std::uint8_t* bytes = nullptr;
  const std::size_t size =
      WebPEncodeLosslessRGB(picture.pixels.data(), width, picture.shape.height, 3 * width, &bytes);
  std::string file(bytes, bytes + size);
  WebPFree(bytes);
  return file;
}

/// 26 bytes of big-endian EXIF data.
std::string exif_saying(int orientation) {
  return "MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s + static_cast<char>(orientation) +
         std::string(6, '\0');
}

std::string png_chunk(const std::string& name_and_body) {
  const auto big_endian = [](std::size_t number) {
    const std::string bytes = bytes_of(std::vector{static_cast<std::uint32_t>(number)});
    return std::string(bytes.rbegin(), bytes.rend());
  };
  const auto* bytes = reinterpret_cast<const Bytef*>(name_and_body.data());
  return big_endian(name_and_body.size() - 4) + name_and_body +
         big_endian(crc32_z(0, bytes, name_and_body.size()));
}

std::string turned_jpeg(std::string jpeg, int orientation) {
  return jpeg.insert(2, "\xFF\xE1\0\x22"s + "Exif\0\0"s + exif_saying(orientation));
}

/// One row of four pixels. `table` is all that lies between the header and the row.
std::string bmp_file(int depth, const std::string& table, const std::string& row) {
  const int offset = 54 + static_cast<int>(table.size());
  return "BM" + bytes_of(std::vector{0, 0, offset, 40, 4, 1, 1 + (depth << 16), 0, 0, 0, 0, 0, 0}) +
         table + row;
}

struct PictureFiles : Scratch {
  Picture loaded(std::string_view contents) const { return load_picture(write("file", contents)); }

  /// As [y][x][channel].
  Levels fitted(std::string_view contents, const Shape& shape, const Preparation& how) const {
    Levels planes(shape.size());
    Pictures({write("file", contents)}, shape, how)
        .read(0, std::as_writable_bytes(std::span(planes)));
    Levels pixels(planes.size());
    for (std::size_t at = 0; at < pixels.size(); ++at)
      pixels[at] = planes[at % shape.channels * shape.pixels() + at / shape.channels];
    return pixels;
  }
};

int levels_apart(const Levels& one, const Levels& other) {
  REQUIRE(one.size() == other.size());
  int most = 0;
  for (std::size_t at = 0; at < one.size(); ++at)
    most = std::max(most, std::abs(one[at] - other[at]));
  return most;
}

TEST_CASE_FIXTURE(PictureFiles, "each EXIF orientation is applied, to the size too") {
  const std::vector<Levels> upright{{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                    {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                    {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}, {1, 2, 3, 4, 5, 6}};
  for (int orientation = 1; orientation <= 9; ++orientation) {
    CAPTURE(orientation);
    const std::string png = png_file({1, 2, 3}, "\1\2\3\4\5\6")
                                .insert(33, png_chunk("eXIf" + exif_saying(orientation)));
    const Shape shape = orientation >= 5 && orientation <= 8 ? Shape{1, 3, 2} : Shape{1, 2, 3};
    CHECK(loaded(png).pixels == upright[orientation - 1]);
    CHECK(common_shape(shapes_of_files({.images = {*this / "file"}}, {1, 0, 0}, {})) == shape);
    CHECK(fitted(png, shape, {}) == upright[orientation - 1]);
    CHECK(fitted(png, shape, {Fit::crop}) == upright[orientation - 1]);
  }
}

TEST_CASE_FIXTURE(PictureFiles, "a JPEG decoded in part and sideways fits as the whole one does") {
  std::mt19937 random(7);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  for (int trial = 0; trial < 48; ++trial) {
    CAPTURE(trial);
    const std::string jpeg =
        turned_jpeg(jpeg_file(noisy_picture(up_to(120), up_to(120))), 1 + trial % 8);
    const Extent size{up_to(40), up_to(40)};
    Preparation how{.interpolation = static_cast<Interpolation>(trial % 3)};
    if (trial % 5 == 0) how.letterbox(9);
    if (trial % 5 > 1) how.crop_from(39 + up_to(40));
    CHECK(levels_apart(fitted(jpeg, {3, size.height, size.width}, how),
                       prepared(loaded(jpeg), size, how).pixels) <= 1);
  }
}

TEST_CASE_FIXTURE(PictureFiles,
                  "by default a JPEG is stretched with the filters of other formats") {
  const std::string jpeg = jpeg_file(noisy_picture(40, 50));
  for (const Extent size : {Extent{17, 23}, Extent{40, 23}, Extent{40, 50}, Extent{64, 20}}) {
    CHECK(levels_apart(fitted(jpeg, {3, size.height, size.width}, {}),
                       stretched(loaded(jpeg), size).pixels) <= 2);
  }
}

TEST_CASE("a crop and a letterbox are centred as their libraries centre them") {
  const Picture row{{1, 1, 5}, {10, 20, 30, 40, 50}};
  CHECK(prepared(row, {1, 2}, {Fit::crop}).pixels == Levels{30, 40});
  CHECK(prepared(row, {1, 4}, {Fit::crop}).pixels == Levels{10, 20, 30, 40});
  CHECK(prepared(row, {1, 2}, {.fit = Fit::crop, .crop_rounds_down = true}).pixels ==
        Levels{20, 30});
  CHECK(prepared(row, {1, 8}, {Fit::letterbox}).pixels ==
        Levels{114, 10, 20, 30, 40, 50, 114, 114});
  CHECK_REFUSED(prepared(row, {9, 9}, {Fit::crop, Extent{8, 8}}), "too small to crop");
}

TEST_CASE_FIXTURE(PictureFiles, "a lossless WebP gives what a PNG gives") {
  const Picture picture = noisy_picture(21, 34);
  const std::string png = png_file(picture.shape, bytes_of(picture.pixels));
  CHECK(loaded(webp_file(picture)).pixels == picture.pixels);
  for (const Preparation& how : {Preparation(), Preparation{Fit::crop}}) {
    for (const Shape shape : {Shape{1, 9, 8}, Shape{3, 9, 8}})
      CHECK(fitted(webp_file(picture), shape, how) == fitted(png, shape, how));
  }
  CHECK_REFUSED(loaded(webp_file(picture).substr(0, 500)), "file: the picture is truncated");
}

TEST_CASE_FIXTURE(PictureFiles, "a JPEG is read if its pixels are all there, and only then") {
  const std::string jpeg = jpeg_file(noisy_picture(90, 30));
  const Levels clean = loaded(jpeg).pixels;
  const std::size_t tables = jpeg.find("\xFF\xC4");
  const std::size_t scan = jpeg.find("\xFF\xDA");
  CHECK(loaded(std::string(jpeg).insert(jpeg.size() - 2, "ab\xFF\0cd"s)).pixels == clean);
  CHECK(loaded(std::string(jpeg).insert(tables, "stray")).pixels == clean);
  CHECK(loaded(std::string(jpeg).erase(tables, scan - tables)).pixels == clean);
  CHECK(loaded(std::string(jpeg).insert(2, "stray")).pixels == clean);
  CHECK(loaded(jpeg + "a trailer").pixels == clean);

  CHECK_REFUSED(loaded(jpeg.substr(0, scan)), "file: the picture is truncated");
  CHECK_REFUSED(fitted(jpeg.substr(0, jpeg.size() - 40), {3, 8, 8}, {Fit::crop}), "truncated");
  CHECK_REFUSED(loaded(jpeg.substr(0, scan + 200) + "\xFF\xD9"), "premature end");
  // The crop lies above the place where the data run out.
  const std::string shortened = std::string(jpeg).erase(scan + 100, 800);
  CHECK_REFUSED(fitted(shortened, {3, 8, 8}, {Fit::crop}), "premature end");
  const std::size_t sides = jpeg.find("\xFF\xC0") + 5;
  CHECK_REFUSED(loaded(std::string(jpeg).replace(sides, 4, "zzzz")), "past the limit");
}

TEST_CASE_FIXTURE(PictureFiles, "a gap before a BMP's pixels is passed over") {
  for (const std::size_t bytes : {0, 2, 2000}) {
    const std::string gap(bytes, 'x');
    CHECK(bytes_of(loaded(bmp_file(24, gap, "cbafedihglkj")).pixels) == "abcdefghijkl");
    CHECK(bytes_of(loaded(bmp_file(8, "cba.fed." + gap, "\1\0\0\1"s)).pixels) == "defabcabcdef");
  }
  CHECK_REFUSED(loaded(bmp_file(24, "gap", "cbafed")), "truncated");
}

TEST_CASE_FIXTURE(PictureFiles,
                  "no picture in a folder is passed over, even if it cannot be read") {
  write("set/a.JXL", "\xFF\x0A");
  write("set/b", "\0\0\0\030ftypheic"s + std::string(40, '\0'));
  write("set/c.data", webp_file(noisy_picture(4, 4)));
  if (on_windows) write("set/d.png", "");
  if (!on_windows) std::filesystem::create_symlink("unmounted", *this / "set/d");
  write("set/notes.txt", "BMW");
  const auto [files, strays] = list_pictures(*this / "set");
  CHECK(strays == std::vector{*this / "set/notes.txt"});
  REQUIRE(files.size() == 4);

  std::vector<std::byte> pixels(4 * 48, std::byte{9});
  CHECK_REFUSED(Pictures(files, {3, 4, 4}, {}).read(1, std::span(pixels).first(48)),
                "b: it is in HEIC");
  const Pictures skipping(files, {3, 4, 4}, {}, /*skip_bad=*/true);
  skipping.read(0, pixels);
  const std::vector<UnreadImage> unread = skipping.unread();
  REQUIRE(unread.size() == 3);
  CHECK(unread[0].error.find("a.JXL: it is in JPEG XL") != std::string::npos);
  CHECK(unread[2].index == 3);
  CHECK(pixels.front() == std::byte{0});
}

TEST_CASE_FIXTURE(PictureFiles, "a PNG is read though a comment fails its checksum") {
  const std::string png = png_file({1, 1, 2}, "ab").insert(33, "\0\0\0\3tEXta\0bnone"s);
  CHECK(bytes_of(loaded(png).pixels) == "ab");
}

TEST_CASE("the nearest pixel is the one that Pillow takes") {
  const Picture row{{1, 1, 5}, {10, 20, 30, 40, 50}};
  const Preparation nearest{.interpolation = Interpolation::nearest};
  CHECK(prepared(row, {1, 2}, nearest).pixels == Levels{20, 40});
  CHECK(prepared(row, {1, 7}, nearest).pixels == Levels{10, 20, 20, 30, 40, 40, 50});
}

TEST_CASE_FIXTURE(PictureFiles, "a saved model keeps its preparation, and orders all bytes by it") {
  const Preparation how{Fit::crop, Extent{40, 48}, Interpolation::bicubic, true, 7, true};
  write_colour_model(*this).with_preparation(how).save(*this / "kept.safetensors");
  const Model model = Model::load(*this / "kept.safetensors");
  CHECK(model.preparation() == how);
  const Dataset red = open_dataset({.images = {write("batch.bin", colour_records(1))}}, model);
  const HostTensor tensor = to_tensor(*red.images, model);
  const std::span<const float> values = tensor.values<float>();
  CHECK(values.front() == -1);
  CHECK(values.back() == 1);
  save_images(*this / "images.bin", *red.images, model);
  const Dataset floats = open_dataset({.images = {*this / "images.bin"}}, model);
  CHECK(std::ranges::equal(to_tensor(*floats.images, model).values<float>(), values));
}

}  // namespace
}  // namespace cnn::test
