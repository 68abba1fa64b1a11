#include <algorithm>
#include <cstdint>

#include "io/images/dataset_files.hpp"
#include "io/labels/readings.hpp"
#include "support/files.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

/// Each holds two images of 3x2x4 that count up from 0, with the labels 2 and 1 if it has any.
std::filesystem::path archive(std::string_view name) {
  return std::filesystem::path(CNN_FUZZ_SEEDS "/archives") / name;
}

TEST_CASE_FIXTURE(Scratch, "arrays come out of .npz files, and out of idx files that are packed") {
  const ClassIndex classes(numbered_classes(3));
  const Shape shape{3, 2, 4};
  const auto read = [&](const std::filesystem::path& path) {
    return read_dataset({{path}}, shape, classes);
  };
  for (const char* name :
       {"stored.npz", "compressed.npz", "refused-two-sets.npz:x_test", "images-idx4-ubyte.gz"}) {
    CAPTURE(name);
    const Dataset dataset = read(archive(name));
    std::vector<std::uint8_t> second(shape.size());
    dataset.images->read(1, std::as_writable_bytes(std::span(second)));
    CHECK(std::ranges::equal(second, places_from(24, 24)));
    CHECK(dataset.labels == (name[0] == 'i' ? std::vector<int>() : std::vector{2, 1}));
  }
  CHECK(read_dataset({{archive("images-idx4-ubyte.gz")}, archive("stored.npz")}, shape, classes)
            .labels == std::vector{2, 1});
  CHECK_REFUSED(read(archive("refused-two-sets.npz")), "sets.npz:ARRAY");
  CHECK_REFUSED(read(archive("stored.npz:x")), "no such array, only images, labels");
  CHECK_REFUSED(read(archive("refused-claims-3-gb.npz")), "more than the limit");
  for (const char* name : {"stored.npz", "images-idx4-ubyte.gz"}) {
    const std::string whole = read_file(archive(name));
    CHECK_REFUSED(read(write(name, whole.substr(0, whole.size() - 30))), "truncated");
  }
  std::string damaged = read_file(archive("stored.npz"));
  damaged[damaged.find("\1\2\3\4")] = 9;
  CHECK_REFUSED(read(write("a.npz", damaged)), "CRC");
}

}  // namespace
}  // namespace cnn::test
