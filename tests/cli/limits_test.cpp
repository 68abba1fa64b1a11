#include <fmt/format.h>

#include "support/colour_job.hpp"

namespace cnn::test {
namespace {

/// AddressSanitizer reserves terabytes of addresses, so it cannot run under a cap.
#ifdef __SANITIZE_ADDRESS__
constexpr const char* memory_cap = "";
#else
constexpr const char* memory_cap = "ulimit -v 2000000;";
#endif

struct CappedJob : ColourJob {
  bool refuses(std::string_view option, std::string_view name, std::string_view contents,
               std::string_view cause, std::size_t padded_to = 0) const {
    const auto path = write(name, contents);
    if (padded_to != 0) resize_file(path, padded_to);
    const std::string weights = option == "--weights" ? "" : "--weights colours.safetensors";
    const std::string images = option == "--images" ? "" : "--images batch.bin";
    const Outcome outcome =
        run_program(*this, fmt::format("{} {} {} {}", weights, images, option, name), memory_cap);
    return outcome.failed(2, name) && outcome.failed(2, cause);
  }
};

constexpr std::size_t four_gigabytes = 4'000'000'000;

TEST_CASE_FIXTURE(CappedJob, "text past a limit is refused within 2 GB") {
  CHECK(refuses("--labels", "a.txt", "label\n", "at most 134217728 bytes", four_gigabytes));
  CHECK(refuses("--labels", "b.txt", std::string(5'000'000, '\n'), "more lines than the limit"));
  CHECK(refuses("--expect", "c.txt", std::string(70'000, ','), "longer than the limit"));
  CHECK(refuses("--model", "d.json", "{", "at most 16777216 bytes", four_gigabytes));
  CHECK(refuses("--model", "e.json", std::string(1'000'000, '['), "deeper than the limit"));
}

TEST_CASE_FIXTURE(CappedJob, "a header that claims more than its file holds is refused") {
  CHECK(refuses("--images", "a.npy", npy_file("<f8", "(9000000, 3, 32, 32)", ""), "found 128"));
  CHECK(refuses("--labels", "b.npy", npy_file("<i8", "(9000000000,)", ""), "found 128"));
  CHECK(refuses("--weights", "c.safetensors", "\xFF\xFF\xFF\xFF....{", "at most"));
  CHECK(refuses("--weights", "d.bin", "", "found 4000000000", four_gigabytes));
}

TEST_CASE_FIXTURE(CappedJob, "a picture past a limit is refused") {
  write("a.ppm", "P6 30000 30000 255\n...");
  resize_file(write("b.png", ""), four_gigabytes);
  CHECK(run("convert --images a.ppm --output o.bin", memory_cap).failed(2, "past the limit"));
  CHECK(run("convert --images b.png --output o.bin", memory_cap).failed(2, "at most"));
}

}  // namespace
}  // namespace cnn::test
