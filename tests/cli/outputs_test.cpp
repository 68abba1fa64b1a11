#include <fmt/format.h>

#include <csignal>

#include "support/colour_job.hpp"

namespace cnn::test {
namespace {

namespace fs = std::filesystem;

struct EarlierOutput : ColourJob {
  fs::path output = write("out/images.bin", "earlier");

  std::ptrdiff_t files_in_folder() const {
    return std::distance(fs::directory_iterator(output.parent_path()), {});
  }

  /// Starts a conversion that would write 12 GB, and signals it once its draft has some bytes.
  Outcome interrupted_by(std::string_view signal) const {
    const fs::path zeros = write("zeros.npy", npy_file("|u1", "(1000000, 3, 32, 32)", ""));
    fs::resize_file(zeros, fs::file_size(zeros) + 3'072'000'000);
    write("interrupt.sh", fmt::format(R"sh(
      (until [ -n "$(find out -name '*.part' -size +0)" ] || ! kill -0 $$; do sleep 0.01; done
       kill -{} $$) &
      exec env --default-signal "$@")sh",
                                      signal));
    return run("convert --images zeros.npy --output out/images.bin", "sh interrupt.sh");
  }
};

TEST_CASE_FIXTURE(EarlierOutput, "Ctrl-C leaves the earlier file and no draft") {
  CHECK(interrupted_by("INT").status == 128 + SIGINT);
  CHECK(read_file(output) == "earlier");
  CHECK(files_in_folder() == 1);
}

TEST_CASE_FIXTURE(EarlierOutput, "a kill leaves the earlier file") {
  CHECK(interrupted_by("KILL").status == 128 + SIGKILL);
  CHECK(read_file(output) == "earlier");
}

TEST_CASE_FIXTURE(EarlierOutput, "running out of space leaves the earlier file and no draft") {
  CHECK(run("convert --images batch.bin --output out/images.bin", "ulimit -f 20;")
            .failed(2, "out/images.bin: cannot write"));
  CHECK(read_file(output) == "earlier");
  CHECK(files_in_folder() == 1);
}

}  // namespace
}  // namespace cnn::test
