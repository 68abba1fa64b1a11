#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>

#include "cnn/tensor_files.hpp"
#include "core/narrow_float.hpp"
#include "io/images/dataset_files.hpp"
#include "io/labels/readings.hpp"
#include "support/files.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

struct DataSets : Scratch {
  using Names = std::vector<std::string>;

  std::string how;
  std::string warnings;

  Dataset read(const std::filesystem::path& path, const Names& classes,
               const Shape& shape = {3, 32, 32}) {
    Dataset dataset = read_dataset(
        {.images = {path}, .on_labels_matched = [&](const std::string& said) { how = said; }},
        shape, ClassIndex(classes));
    warnings = fmt::to_string(fmt::join(dataset.warnings, "\n"));
    return dataset;
  }

  /// The labels of one picture in each folder, in natural order.
  std::vector<int> labels_of(const Names& folders, const Names& classes) {
    std::filesystem::remove_all(*this / "set");
    for (const std::string& name : folders) write("set/" + name + "/1.png", "");
    return read(*this / "set", classes).labels;
  }

  std::vector<float> second_image(const std::string& array) {
    std::vector<float> values(6);
    read(write("a.npy", array), {}, {1, 2, 3})
        .images->read(1, std::as_writable_bytes(std::span(values)));
    return values;
  }
};

std::string in_fortran_order(std::string array) {
  return array.replace(array.find("False"), 5, "True ");
}

TEST_CASE_FIXTURE(DataSets, "an array is the same in any order, byte order and float width") {
  const std::vector<float> second{6, 7, 8, 9, 10, 11};
  const std::vector<float> by_columns{0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11};
  const std::string fortran =
      in_fortran_order(npy_file("<f4", "(2, 1, 2, 3)", bytes_of(by_columns)));
  CHECK(second_image(fortran) == second);
  const HostTensor tensor = load_tensor(write("tensor.npy", fortran));
  CHECK(std::ranges::equal(tensor.values<float>(),
                           std::vector{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));

  std::string big_halves;
  for (int value = 0; value < 12; ++value) {
    const std::uint16_t half = to_fp16(static_cast<float>(value));
    big_halves += {static_cast<char>(half >> 8), static_cast<char>(half)};
  }
  CHECK(second_image(npy_file(">f2", "(2, 2, 3)", big_halves)) == second);
  CHECK(read(write("b.npy", npy_file("<u1", "(2, 3)", "abcdef")), {}, {1, 2, 3})
            .images->pixel_type() == PixelType::uint8);
}

TEST_CASE_FIXTURE(DataSets, "CIFAR-100 gives its fine labels, or its coarse ones to 20 classes") {
  const auto batch =
      write("test.bin", "\x13\x63" + std::string(3072, 'a') + "\x04\x1E" + std::string(3072, 'b'));
  const Dataset fine = read(batch, numbered_classes(100));
  CHECK(fine.labels == std::vector{99, 30});
  CHECK(how == "the fine labels of CIFAR-100 records");
  std::string pixels(3072, '\0');
  fine.images->read(1, std::as_writable_bytes(std::span(pixels)));
  CHECK(pixels == std::string(3072, 'b'));
  CHECK(read(batch, numbered_classes(20)).labels == std::vector{19, 4});
  CHECK(read(batch, numbered_classes(10)).labels.empty());
  CHECK_REFUSED(read(batch, numbered_classes(50)), "test.bin is not labelled with a class");
  CHECK_SAYS(read(batch, numbered_classes(1000)).readings->doubt,
             "100 classes, but the model has 1000");
}

TEST_CASE_FIXTURE(DataSets, "folders that a model does not name are in torchvision's order") {
  CHECK(labels_of({"ant", "bee", "Cat"}, numbered_classes(3)) == std::vector{1, 2, 0});
  CHECK(warnings.empty());
  CHECK(labels_of({"ant", "bee"}, numbered_classes(3)).empty());
  CHECK(labels_of({"ant", "bee"}, {"cat", "dog"}).empty());
  CHECK_SAYS(warnings, "no sub-folder");
  CHECK(labels_of({"test/ant", "test/bee", "train/ant"}, numbered_classes(2)).empty());
}

TEST_CASE_FIXTURE(DataSets, "numbered folders are class numbers, from 0 or from 1") {
  CHECK(labels_of({"0", "2"}, numbered_classes(3)) == std::vector{0, 2});
  CHECK(warnings.empty());
  CHECK(labels_of({"2", "10"}, numbered_classes(11)) == std::vector{2, 10});
  CHECK(labels_of({"1", "2", "3"}, {"cat", "dog", "emu"}) == std::vector{0, 1, 2});
  CHECK_REFUSED(labels_of({"1", "3"}, numbered_classes(3)), "3/1.png is not labelled");
  CHECK(labels_of({"2", "10"}, {"10", "2"}) == std::vector{1, 0});
  CHECK(labels_of({"10", "11"}, {"10", "11"}) == std::vector{0, 1});
}

TEST_CASE_FIXTURE(DataSets, "a folder's metadata tables label the pictures below them") {
  for (const char* name : {"set/test/1.png", "set/test/2.png", "set/train/1.png"}) write(name, "");
  write("set/test/metadata.csv", "file_name,label\n2.png,dog\n1.png,cat\n");
  CHECK_REFUSED(read(*this / "set", {"cat", "dog"}), "train/1.png is not labelled");
  write("set/train/metadata.jsonl", R"({"file_name": "1.png", "label": 1})");
  CHECK(read(*this / "set", {"cat", "dog"}).labels == std::vector{0, 1, 1});
  CHECK(warnings.empty());
  CHECK(read(*this / "set/test", numbered_classes(2)).labels == std::vector{0, 1});
  write("set/test/metadata.csv", "file_name,text\n2.png,a dog\n1.png,a cat\n");
  CHECK(read(*this / "set/test", {"cat", "dog"}).labels.empty());
}

TEST_CASE_FIXTURE(DataSets,
                  "integers of any width are pixels, and flat rows are planes or pixels") {
  const auto pixels_of = [&](const std::string& array, const Shape& shape) {
    std::string pixels(shape.size(), '\0');
    read(write("a.npy", array), {}, shape)
        .images->read(0, std::as_writable_bytes(std::span(pixels)));
    return pixels;
  };
  const Shape pair{1, 1, 2};
  CHECK(pixels_of(npy_file("<i8", "(1, 2)", bytes_of<std::int64_t>({7, 255})), pair) == "\7\xFF");
  CHECK(pixels_of(npy_file(">u2", "(2,)", bytes_of<std::uint8_t>({0, 7, 0, 9})), pair) == "\7\t");
  CHECK_REFUSED(pixels_of(npy_file("<i4", "(2,)", bytes_of<int>({7, 256})), pair),
                "a.npy: image 0");
  CHECK_REFUSED(pixels_of(npy_file("|i1", "(2,)", "\7\xFF"), pair), "outside the pixels' 0..255");

  const Shape shape{3, 8, 8};
  std::string planes(shape.size(), '\0');
  std::string interleaved = planes;
  for (std::size_t at = 0; at < planes.size(); ++at) {
    planes[at] = static_cast<char>(at / 64 * 80 + at % 64 / 8 * 3 + at % 8);
    interleaved[at % 64 * 3 + at / 64] = planes[at];
  }
  CHECK(pixels_of(npy_file("|u1", "(1, 192)", planes), shape) == planes);
  CHECK(pixels_of(npy_file("|u1", "(1, 192)", interleaved), shape) == planes);
}

TEST_CASE_FIXTURE(DataSets,
                  "a spread sample has every class, whether they are sorted or take turns") {
  for (const std::size_t run : {1, 100}) {
    std::string labels(1000, '\0');
    for (std::size_t at = 0; at < labels.size(); ++at)
      labels[at] = static_cast<char>(at / run % 10);
    DatasetOptions options{.images = {write("x.npy", npy_file("|u1", "(1000,)", labels))},
                           .labels = *this / "x.npy",
                           .count = 100,
                           .spread = true};
    const ClassIndex classes(numbered_classes(10));
    const Dataset sample = read_dataset(options, {1, 1, 1}, classes);
    std::vector<std::uint8_t> pixels(100);
    sample.images->read(0, std::as_writable_bytes(std::span(pixels)));
    CHECK(std::ranges::equal(pixels, sample.labels));
    for (int label = 0; label < 10; ++label) CHECK(std::ranges::count(sample.labels, label) >= 4);
    options.count = 2000;
    CHECK(read_dataset(options, {1, 1, 1}, classes).images->size() == 1000);
  }
}

TEST_CASE_FIXTURE(DataSets, "ImageNet's folders find their classes") {
  const Names folders{"n01440764/images", "n01443537/images"};
  CHECK(labels_of(folders, {"n01443537 goldfish", "n01440764 tench, Tinca"}) == std::vector{1, 0});
  CHECK(how == "the folders' names");

  CHECK(labels_of(folders, {"tench", "goldfish"}) == std::vector{0, 1});
  CHECK(how == "the folders, in torchvision's order");
}

}  // namespace
}  // namespace cnn::test
