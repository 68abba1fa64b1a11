// The whole CIFAR-10 test set, through the command line. CNN_CIFAR_TEST_DATA names a folder with
// cifar10/{test_batch.bin,labels.bin} and vgg16/{network.bin,logits.npy,answer.txt}.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <cstdlib>

#include "support/program.hpp"
#include "support/shell.hpp"
#include "support/skip.hpp"

namespace cnn::test {
namespace {

struct TestSet : Scratch {
  /// Makes the data reachable as data/, if there is any.
  bool link_data() const {
    const char* data = std::getenv("CNN_CIFAR_TEST_DATA");
    if (data == nullptr || !std::filesystem::is_directory(data)) {
      skip("CNN_CIFAR_TEST_DATA does not name a folder");
      return false;
    }
    create_directory_symlink(std::filesystem::absolute(data), *this / "data");
    return true;
  }

  bool has_sha256(std::string_view name, std::string_view digest) const {
    const auto list = write("digest", fmt::format("{}  {}\n", digest, (*this / name).string()));
    return run_shell(fmt::format("sha256sum --check --quiet '{}'", list.string())) == 0;
  }
};

TEST_CASE_FIXTURE(TestSet, "the course's job matches the float64 results") {
  if (!link_data()) return;
  REQUIRE(run_program(*this,
                      "convert --images data/cifar10/test_batch.bin --output images.bin "
                      "--labels-output labels.bin")
              .status == 0);
  CHECK(
      has_sha256("images.bin", "accbd1b9ed16c2a02eed67e73da6a79fa23d630a7489149b9128bee88536307e"));
  CHECK(read_file(*this / "labels.bin") == read_file(*this / "data/cifar10/labels.bin"));

  const auto summary =
      run_program(*this,
                  "--weights data/vgg16/network.bin --images images.bin --labels labels.bin "
                  "--expect data/vgg16/answer.txt --logits logits.npy --json")
          .json();
  CHECK(summary["images"] == 10'000);
  CHECK(summary["accuracy"] == 0.9509);
  CHECK(summary["expect"]["passed"] == true);

  const std::vector<float> found = read_npy_floats(*this / "logits.npy");
  const std::vector<float> expected = read_npy_floats(*this / "data/vgg16/logits.npy");
  REQUIRE(found.size() == expected.size());
  int close = 0;
  for (std::size_t at = 0; at < found.size(); ++at) {
    if (std::abs(found[at] - expected[at]) <= 1e-3) ++close;
  }
  CHECK(close == 100'000);
}

TEST_CASE_FIXTURE(TestSet, "the bundled model reaches 95%") {
  if (!link_data()) return;
  const auto summary = run_program(*this, "--images data/cifar10/test_batch.bin --json").json();
  CHECK(summary["images"] == 10'000);
  CHECK(summary["accuracy"] >= 0.95);
}

TEST_CASE_FIXTURE(TestSet, "int8 loses at most 0.3 point") {
  if (!link_data()) return;
  const auto summary =
      run_program(*this, "--images data/cifar10/test_batch.bin --precision int8 --json").json();
  CHECK(summary["accuracy"] >= 0.9479);
}

}  // namespace
}  // namespace cnn::test
