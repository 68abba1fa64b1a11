#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "cnn/picture.hpp"
#include "support/program.hpp"

namespace cnn::test {
namespace {

Picture noisy_picture(const Shape& shape) {
  Picture picture{shape, std::vector<std::uint8_t>(shape.size())};
  std::mt19937 generator;
  std::ranges::generate(picture.pixels, [&] { return generator() % 256; });
  return picture;
}

/// `value` is given a function that reads the picture at an offset, with its edge repeated.
std::vector<std::uint8_t> filtered_by_hand(const Picture& picture, int colours, const auto& value) {
  const Shape& shape = picture.shape;
  std::vector<std::uint8_t> pixels = picture.pixels;
  for (int index = 0; index < std::ssize(pixels); ++index) {
    const int pixel = index / shape.channels;
    const auto at = [&](int down, int right) -> int {
      const int y = std::clamp(pixel / shape.width + down, 0, shape.height - 1);
      const int x = std::clamp(pixel % shape.width + right, 0, shape.width - 1);
      return picture.pixels[(y * shape.width + x) * shape.channels + index % shape.channels];
    };
    if (index % shape.channels < colours) pixels[index] = std::clamp(value(at), 0, 255);
  }
  return pixels;
}

TEST_CASE("filter finds edges across its tiles, and keeps alpha") {
  const Scratch scratch;
  const Picture picture = noisy_picture({4, 259, 300});
  save_picture(scratch / "in.png", picture);
  REQUIRE(run_program(scratch, "filter in.png out.png --kernel sobel-x").status == 0);
  CHECK(load_picture(scratch / "out.png").pixels ==
        filtered_by_hand(picture, 3, [](const auto& at) {
          return std::abs(at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) -
                          at(1, -1));
        }));
}

TEST_CASE("a kernel file may be typed or come from a spreadsheet") {
  const Scratch scratch;
  const Picture picture = noisy_picture({1, 2, 5});
  save_picture(scratch / "in.png", picture);
  const auto expected =
      filtered_by_hand(picture, 1, [](const auto& at) { return 2 * at(0, 1) - at(0, -1); });
  for (const char* text : {"-1 0 2", "# sharpen\n -2/2  0.0 +2e0\n\n", "\xEF\xBB\xBF-1,0,2\r\n",
                           "-1;0;2", "-1\t0\t2"}) {
    CAPTURE(text);
    scratch.write("kernel.txt", text);
    REQUIRE(run_program(scratch, "filter in.png out.png --kernel kernel.txt").status == 0);
    CHECK(load_picture(scratch / "out.png").pixels == expected);
  }
}

TEST_CASE("filter names what is wrong, and spares its input") {
  const Scratch scratch;
  save_picture(scratch / "in.png", noisy_picture({3, 2, 2}));
  const auto refuses_kernel = [&](const char* text, const char* cause) {
    scratch.write("kernel.txt", text);
    return run_program(scratch, "filter in.png out.png --kernel kernel.txt").failed(2, cause);
  };
  CHECK(refuses_kernel("1 2 3\n4 5\n", "kernel.txt: line 2: expected 3 numbers, found 2"));
  CHECK(refuses_kernel("0,5;0;0,5", "0,5"));
  CHECK(refuses_kernel("1/0", "not finite"));
  CHECK(refuses_kernel("1 1", "odd sides"));
  CHECK(refuses_kernel("", "kernel.txt"));
  CHECK(run_program(scratch, "filter in.png out.png --kernel sobel").failed(2, "sobel-x"));
  CHECK(run_program(scratch, "filter in.png out.jpg").failed(2, ".png"));
  CHECK(run_program(scratch, "filter in.png in.png").failed(2, "in.png"));
  CHECK_FALSE(std::filesystem::exists(scratch / "out.png"));
}

}  // namespace
}  // namespace cnn::test
