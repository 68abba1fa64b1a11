#include "support/colour_job.hpp"

namespace cnn::test {
namespace {

/// The loader then finds no driver, so a status of 2 shows that no work had started.
constexpr std::string_view no_driver = "env -u OCL_ICD_FILENAMES OCL_ICD_VENDORS=/nonexistent";

TEST_CASE_FIXTURE(ColourJob, "without a driver, help works and a run says what to install") {
  const Outcome help = run_program(*this, "--help", no_driver);
  CHECK(help.status == 0);
  CHECK(help.printed("Examples:"));
  CHECK(run("--images batch.bin", no_driver).failed(3, "nstall"));
  CHECK(run_program(*this, "devices", no_driver).failed(3, "nstall"));
}

TEST_CASE_FIXTURE(ColourJob, "bad usage has status 2 and says what would do") {
  CHECK(run("--imges batch.bin").failed(2, "did you mean --images?"));
  CHECK(run("convert --out=a.bin").failed(2, "did you mean --output?"));
  CHECK(run("batch.bin").failed(2, "needs an option before it"));
  CHECK(run("bnch").failed(2, "did you mean bench?"));
  CHECK(run("--precision fp64").failed(2, "fp32"));
  CHECK(run("--count 0").failed(2, "--count: expected a whole number"));
  CHECK(run("--batch -3").failed(2, "--batch"));
  CHECK(run("--expect ''").failed(2, "--expect"));
  CHECK(run("--profile verify").failed(2, "options go after 'verify'"));
  CHECK(run("--device no-such-device").failed(2, "no-such-device"));
  CHECK(run_program(*this, "--model colours.json").failed(2, "needs --weights"));
}

TEST_CASE_FIXTURE(ColourJob, "bad files are noticed before the work starts") {
  const auto refuses = [&](const std::string& arguments, std::string_view text) {
    return run("--images batch.bin " + arguments, no_driver).failed(2, text);
  };
  CHECK(refuses("absent.bin", "absent.bin: cannot open"));
  CHECK(refuses("--output absent/out.txt", "absent/out.txt: cannot write"));
  CHECK(refuses("--output ./batch.bin", "would destroy the input"));
  CHECK(refuses("--logits colours.safetensors", "would destroy the input"));
  CHECK(refuses("--report /proc/report.html", "/proc/report.html: cannot write"));
  CHECK(refuses("--output out --logits out", "two outputs"));
  CHECK(read_file(*this / "batch.bin") == colour_records(31));
  CHECK(run_program(*this, "--weights colours.bin").failed(2, "expected 60980520 bytes"));
}

TEST_CASE_FIXTURE(Scratch, "results that cannot be printed are an error") {
  CHECK(run_program(*this, "devices >/dev/full").failed(2, "standard output"));
}

}  // namespace
}  // namespace cnn::test
