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
    return run("convert --images zeros.npy --force --output out/images.bin", "sh interrupt.sh");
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
  CHECK(run("convert --images batch.bin --force --output out/images.bin", "ulimit -f 20;")
            .failed(2, "out/images.bin: cannot write"));
  CHECK(read_file(output) == "earlier");
  CHECK(files_in_folder() == 1);
}

TEST_CASE_FIXTURE(ColourJob,
                  "each command replaces its own results, and another file with --force") {
  write("photo.png", png_file({3, 2, 2}, "abcdefghijkl"));
  const std::string job = "--images batch.bin --weights colours.safetensors ";
  for (const auto& entry : std::vector<std::pair<std::string, std::string>>{
           {job + "--output a.txt --logits a.npy --trace a.json --report a.html", "a.html"},
           {"run " + job + "--layer all --output out", "out"},
           {"plan --weights colours.safetensors --source kernels", "kernels"},
           {"filter photo.png edges.png", "edges.png"}}) {
    CAPTURE(entry.first);
    const auto attempt = [&](const char* more) { return run_program(*this, entry.first + more); };
    REQUIRE(attempt("").status == 0);
    CHECK(attempt("").status == 0);
    fs::path mine = *this / entry.second;
    if (fs::is_directory(mine)) mine = fs::directory_iterator(mine)->path();
    write(mine.string(), "my own");
    CHECK(attempt("").failed(2, "--force"));
    CHECK(read_file(mine) == "my own");
    CHECK(attempt(" --force").status == 0);
    CHECK(read_file(mine) != "my own");
  }
}

TEST_CASE_FIXTURE(ColourJob, "weights are kept without --force, and an input with it too") {
  REQUIRE(run("convert --output copy.safetensors").status == 0);
  CHECK(run("convert --output copy.safetensors").failed(2, "--force"));
  CHECK(run("tune --output copy.safetensors").failed(2, "--force"));
  CHECK(run("convert --output colours.safetensors --force").failed(2, "would destroy"));
}

TEST_CASE_FIXTURE(ColourJob, "a report holds no hidden pixels, and no name breaks UTF-8") {
  const auto thumbnail_of = [&](std::string_view pixel) {
    write("set/\xE9.png", png_file({4, 1, 1}, pixel));
    const auto summary = run("--images set --report page.html --json").json();
    CHECK(summary.at("pictures").at(0).at("file") == "set/\\xE9.png");
    const std::string page = read_file(*this / "page.html");
    CHECK(page.find('\xE9') == std::string::npos);
    const std::size_t start = page.find("base64,");
    return page.substr(start, page.find('"', start) - start);
  };
  CHECK(thumbnail_of(std::string_view("abc\0", 4)) == thumbnail_of("\xFF\xFF\xFF\xFF"));
}

}  // namespace
}  // namespace cnn::test
