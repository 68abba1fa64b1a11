#include <fmt/ranges.h>

#include <cstdint>

#include "cnn/tensor_files.hpp"
#include "core/narrow_float.hpp"
#include "io/images/dataset_files.hpp"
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
  CHECK(std::ranges::equal(tensor.values, std::vector{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));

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
  CHECK_SAYS(warnings, "test.bin is not labelled with a class of the model");
  read(batch, numbered_classes(1000));
  CHECK_SAYS(warnings, "have 100 classes, but the model has 1000");
}

TEST_CASE_FIXTURE(DataSets, "folders that a model does not name are in torchvision's order") {
  CHECK(labels_of({"ant", "bee", "Cat"}, numbered_classes(3)) == std::vector{1, 2, 0});
  CHECK_SAYS(warnings, "torchvision's order: Cat, ant, bee");
  CHECK(labels_of({"ant", "bee"}, numbered_classes(3)).empty());
  CHECK(labels_of({"ant", "bee"}, {"cat", "dog"}).empty());
  CHECK_SAYS(warnings, "no sub-folder");
  CHECK(labels_of({"test/ant", "test/bee", "train/ant"}, numbered_classes(2)).empty());
}

TEST_CASE_FIXTURE(DataSets, "numbered folders are class numbers, and say when text order differs") {
  CHECK(labels_of({"0", "2"}, numbered_classes(3)) == std::vector{0, 2});
  CHECK(warnings.empty());
  CHECK(labels_of({"2", "10"}, numbered_classes(11)) == std::vector{2, 10});
  CHECK_SAYS(warnings, "text order");
  CHECK(labels_of({"2", "10"}, {"10", "2"}) == std::vector{1, 0});
  CHECK(labels_of({"10", "11"}, {"10", "11"}) == std::vector{0, 1});
}

TEST_CASE_FIXTURE(DataSets, "ImageNet's folders find their classes") {
  const Names folders{"n01440764/images", "n01443537/images"};
  CHECK(labels_of(folders, {"n01443537 goldfish", "n01440764 tench, Tinca"}) == std::vector{1, 0});
  CHECK(how == "the folders' names");
  CHECK_SAYS(warnings, "not in the order of their WordNet ids");
  CHECK(labels_of(folders, {"tench", "goldfish"}) == std::vector{0, 1});
  CHECK(how == "the folders, in torchvision's order");
}

}  // namespace
}  // namespace cnn::test
