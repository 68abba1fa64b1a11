#include "cnn/benchmark.hpp"
#include "cnn/dataset.hpp"
#include "support/colours.hpp"
#include "support/refusal.hpp"
#include "support/system.hpp"

namespace cnn::test {
namespace {

namespace fs = std::filesystem;

constexpr Shape cifar_shape{3, 32, 32};

std::string pixels_of(const ImageSource& images, std::size_t first, std::size_t count) {
  std::string pixels(count * images.bytes_per_image(), '\0');
  images.read(first, std::as_writable_bytes(std::span(pixels)));
  return pixels;
}

struct ImageFiles : Scratch {
  Model model = write_colour_model(*this);
  std::string planar = pixels_of(*random_images(cifar_shape, 1), 0, 1);
  std::string interleaved = planar;

  ImageFiles() {
    for (std::size_t at = 0; at < planar.size(); ++at)
      interleaved[at] = planar[at % 3 * 1024 + at / 3];
  }

  Dataset open(std::vector<fs::path> paths, std::size_t count = 0) const {
    return open_dataset({.images = std::move(paths), .count = count}, model);
  }

  std::string first_image(std::string_view name, std::string_view contents) const {
    return pixels_of(*open({write(name, contents)}).images, 0, 1);
  }

  template <class Float>
  static std::string normalised(std::string_view bytes) {
    std::vector<Float> values;
    for (const unsigned char byte : bytes) values.push_back(static_cast<Float>(byte - 128) / 64);
    return bytes_of(values);
  }
};

TEST_CASE_FIXTURE(ImageFiles, "one picture gives the same pixels in every format") {
  CHECK(first_image("record", '\2' + planar) == planar);
  CHECK(first_image("no-extension", png_file(cifar_shape, interleaved)) == planar);
  CHECK(first_image("a.PPM", "P6\n# made by hand\n32 32\n255\n" + interleaved) == planar);
  CHECK(first_image("a.npy", npy_file("|u1", "(1, 3, 32, 32)", planar)) == planar);
  CHECK(first_image("a.npy", npy_file("|u1", "(32, 32, 3)", interleaved)) == planar);
  std::string deep = "P6 32 32 1020\n";
  for (const unsigned char byte : interleaved) {
    deep += {static_cast<char>(byte / 64), static_cast<char>(byte * 4)};
  }
  CHECK(first_image("deep.ppm", deep) == planar);

  const std::string floats = normalised<float>(planar);
  CHECK(first_image("floats", floats) == floats);
  CHECK(first_image("a.npy", npy_file("<f4", "(1, 32, 32, 3)", normalised<float>(interleaved))) ==
        floats);
  CHECK(first_image("a.npy", npy_file("<f8", "(1, 3, 32, 32)", normalised<double>(planar))) ==
        floats);
  save_images(*this / "images.bin", *open({*this / "record"}).images, model);
  CHECK(read_file(*this / "images.bin") == floats);
  CHECK(first_image("a.png", encode_png(*open({*this / "images.bin"}).images, 0, model)) == planar);
}

TEST_CASE_FIXTURE(ImageFiles, "a large grey picture is shrunk with antialiasing") {
  std::string stripes(128 * 96, '\0');
  for (std::size_t at = 0; at < stripes.size(); at += 2) stripes[at] = '\xFF';
  const std::string pixels = first_image("stripes.png", png_file({1, 96, 128}, stripes));
  for (int channel = 0; channel < 3; ++channel) {
    CHECK(std::abs(static_cast<unsigned char>(pixels[channel * 1024 + 16 * 32 + 16]) - 128) <= 1);
  }
}

TEST_CASE_FIXTURE(ImageFiles, "a corrupt, truncated or oversized picture is named") {
  const std::string png = png_file(cifar_shape, interleaved);
  CHECK_REFUSED(first_image("a.png", "hello"), "a.png: it is not a readable");
  CHECK_REFUSED(first_image("b.png", png.substr(0, png.size() / 2)),
                "b.png: the picture is truncated");
  CHECK_REFUSED(first_image("c.ppm", "P6 32 32 255\n" + interleaved.substr(1)), "truncated");
  CHECK_REFUSED(first_image("d.ppm", "P6 20000 20000 255\n..."), "past the limit");
  CHECK_REFUSED(first_image("e.ppm", "P6 9000 9000 255\n..."), "cannot hold 9000x9000");
  CHECK_REFUSED(first_image("f.ppm", "P6 32 32 0\n" + interleaved), "header is corrupt");
}

TEST_CASE_FIXTURE(ImageFiles, "batches and pictures join, and are read from anywhere") {
  const auto batch = write("batch.bin", colour_records(100));
  const auto picture = write("blue/a.png", png_file(cifar_shape, interleaved));
  const Dataset dataset = open({batch, picture, batch}, 103);
  const auto image = [](int label) { return colour_records(3).substr(label * 3073 + 1, 3072); };
  CHECK(dataset.images->size() == 103);
  CHECK(pixels_of(*dataset.images, 98, 5) == image(2) + image(0) + planar + image(0) + image(1));
  CHECK(pixels_of(*dataset.images, 0, 103).substr(97 * 3072, 3072) == image(1));
  CHECK(std::vector(dataset.labels.begin() + 98, dataset.labels.end()) ==
        std::vector{2, 0, 2, 0, 1});
  CHECK(dataset.files.at(100) == picture);
  CHECK_REFUSED(pixels_of(*dataset.images, 102, 2), "among 103");
  CHECK_REFUSED(open({batch}, 101), "batch.bin: expected at least 101 images, found 100");
  CHECK_REFUSED(open({batch, write("floats", normalised<float>(planar))}), "cannot share a run");
}

TEST_CASE_FIXTURE(ImageFiles, "folders are read in natural order, and class folders give labels") {
  const std::string png = png_file(cifar_shape, interleaved);
  for (const char* name : {"set/Red/10.png", "set/Red/9.png", "set/blue/1.PNG"}) write(name, png);
  for (const char* name : {"set/.DS_Store", "set/Red/._9.png", "set/notes.txt"})
    write(name, "stray");
  if (!on_windows) fs::create_directory_symlink(*this / "set", *this / "set/blue/loop");

  const Dataset dataset = open({*this / "set"});
  CHECK(dataset.files ==
        std::vector{*this / "set/blue/1.PNG", *this / "set/Red/9.png", *this / "set/Red/10.png"});
  CHECK(dataset.labels == std::vector{2, 0, 0});
  REQUIRE(dataset.warnings.size() == 1);
  CHECK(dataset.warnings[0].ends_with("notes.txt"));

  write("set/mauve/1.png", png);
  CHECK_REFUSED(open({*this / "set"}), "mauve/1.png is not labelled");
  CHECK(open({*this / "set/mauve/1.png", *this / "set/Red/9.png"}).labels.empty());
  CHECK(open_dataset({.images = {*this / "set"}, .labelled = false}, model).images->size() == 4);
  CHECK_REFUSED(open({write("empty/notes.txt", "").parent_path()}), "holds no pictures");
}

TEST_CASE_FIXTURE(ImageFiles, "content tells batches from floats where the size fits both") {
  constexpr std::size_t fits_both = 12288 * 3073;
  const auto padded = [&](std::string_view start) {
    fs::resize_file(write("both.bin", start), fits_both);
    return *this / "both.bin";
  };
  std::string records;
  while (records.size() < 300'000) records += '\1' + planar;
  CHECK(open({padded(records)}).images->size() == 12288);
  CHECK(open({padded(normalised<float>(records))}).images->size() == 3073);
  CHECK_REFUSED(open({padded("")}), "does not tell whether");
  CHECK(
      open_dataset({.images = {padded("")}, .format = ImageFormat::floats}, model).images->size() ==
      3073);
}

TEST_CASE_FIXTURE(ImageFiles,
                  "a wrong-sized image file is named, with the size expected and found") {
  std::string records;
  for (int image = 0; image < 4; ++image) records += '\1' + planar;
  CHECK_REFUSED(first_image("cut", records.substr(0, 12288)), "such as 12292 bytes, found 12288");
  CHECK_REFUSED(first_image("cut", normalised<float>(planar).substr(4)),
                "12288 bytes, found 12284");
  CHECK_REFUSED(first_image("empty", ""), "empty: expected images, found 0 bytes");
  CHECK_REFUSED(first_image("a.npy", npy_file("|u1", "(2, 3, 32, 32)", planar)),
                "a.npy: expected 6272 bytes for uint8 [2, 3, 32, 32], found 3200");
  CHECK_REFUSED(first_image("a.npy", npy_file("|u1", "(18014398509481985, 3, 32, 32)", planar)),
                "found 3200");
  CHECK_REFUSED(first_image("a.npy", npy_file("|u1", "(4, 3, 16, 16)", planar)),
                "found uint8 [4, 3, 16, 16]");
  CHECK_REFUSED(first_image("a.npy", npy_file("|u1", "(0, 3, 32, 32)", "")), "holds no images");
  CHECK_REFUSED(first_image("a.npy", npy_file("<c8", "(1,)", "12345678")), "found the type");
}

}  // namespace
}  // namespace cnn::test
