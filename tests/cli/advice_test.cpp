#include "support/colour_job.hpp"

namespace cnn::test {
namespace {

TEST_CASE_FIXTURE(ColourJob, "a missing calibration names its option, in bench too") {
  for (const std::string command : {"", "bench", "verify"}) {
    CAPTURE(command);
    CHECK(run(command + " --images batch.bin --precision int8").failed(2, "with --calibration"));
  }
}

TEST_CASE_FIXTURE(ColourJob, "a missing description names its file and its option") {
  std::string weights = read_file(*this / "colours.safetensors");
  write("bare.safetensors", weights.replace(weights.find("cnn_cifar"), 9, "something"));
  CHECK(
      run_program(*this, "--weights bare.safetensors")
          .failed(2, "bare.safetensors: it does not describe its network; give one with --model"));
}

TEST_CASE_FIXTURE(ColourJob, "images of either format name the option that says which") {
  resize_file(write("zeros.bin", ""), 12288 * 3073);
  CHECK(run("--images zeros.bin").failed(2, "--image-format floats or --image-format cifar"));
}

}  // namespace
}  // namespace cnn::test
