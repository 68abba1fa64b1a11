#include <fmt/format.h>

#include "support/colour_job.hpp"
#include "support/two_layers.hpp"

namespace cnn::test {
namespace {

struct OwnKernel : Scratch {
  OwnKernel() {
    write_two_layers(*this);
    write("batch.bin", colour_records(3));
  }

  /// Writes mine.cl: the naive example, with one piece of text replaced.
  void write_naive(std::string_view from, std::string_view to) const {
    std::string source = read_file(CNN_EXAMPLES "/kernels/naive.cl");
    write("mine.cl", source.replace(source.find(from), from.size(), to));
  }

  Outcome run(std::string_view arguments) const {
    return run_program(*this, fmt::format("{} {} --batch 2", arguments, two_layers));
  }
};

TEST_CASE_FIXTURE(OwnKernel, "each example kernel gives the engine's own logits") {
  REQUIRE(run("--images batch.bin --logits ours.npy").status == 0);
  const std::vector<float> ours = read_npy_floats(*this / "ours.npy");
  for (const std::string name : {"naive.cl", "tiled.cl", "partial_sums.cl"}) {
    INFO(name);
    const auto summary =
        run("--images batch.bin --logits theirs.npy --json --kernel " CNN_EXAMPLES "/kernels/" +
            name)
            .json();
    CHECK(summary.at("path").get<std::string>().find(name) != std::string::npos);
    CHECK(std::ranges::equal(read_npy_floats(*this / "theirs.npy"), ours,
                             [](float one, float other) { return std::abs(one - other) < 1e-4; }));
  }
  CHECK(run("verify --kernel " CNN_EXAMPLES "/kernels/naive.cl").status == 0);
}

TEST_CASE_FIXTURE(OwnKernel, "a kernel that is wrong for one layer fails every command") {
  write_naive("= bias[out]", "= INPUTS == 3 ? bias[out] : 0");
  CHECK(run("--images batch.bin --kernel mine.cl").failed(1, "mine.cl is wrong for second"));
  CHECK(run("verify --kernel mine.cl").status == 1);

  const Outcome bench = run("bench --images batch.bin --repeats 1 --json --kernel mine.cl");
  CHECK(bench.status == 1);
  const auto layers = nlohmann::json::parse(bench.out).at("results").at(0).at("kernel");
  REQUIRE(layers.size() == 2);
  CHECK(layers[0].at("passed") == true);
  CHECK(layers[1].at("passed") == false);
  write("saved.json", bench.out);
  const Outcome table = run_program(*this, "compare saved.json");
  CHECK(table.printed("WRONG"));
  CHECK(table.printed("batch 2, mine.cl"));
}

TEST_CASE_FIXTURE(OwnKernel, "a kernel saved on Windows runs") {
  std::string source = "\xef\xbb\xbf";
  for (const char letter : read_file(CNN_EXAMPLES "/kernels/naive.cl"))
    source += letter == '\n' ? "\r\n" : std::string(1, letter);
  write("my kernel.cl", source);
  CHECK(run("--images batch.bin --kernel 'my kernel.cl'").status == 0);
}

TEST_CASE_FIXTURE(OwnKernel, "a kernel's file may have quotes in its name") {
  write("my \"kernel\".cl", read_file(CNN_EXAMPLES "/kernels/naive.cl"));
  CHECK(run("--images batch.bin --kernel 'my \"kernel\".cl'").status == 0);
}

TEST_CASE_FIXTURE(OwnKernel, "a fault in a kernel file is refused with its own line") {
  const auto refuses = [&](std::string_view from, std::string_view to, std::string_view message) {
    write_naive(from, to);
    return run("--images batch.bin --kernel mine.cl").failed(2, message);
  };
  CHECK(refuses("bias[out]", "biass[out]", "mine.cl:11:"));
  CHECK(refuses("global WIDTH", "global WIDE", "mine.cl: line 4: "));
  CHECK(refuses("global WIDTH", "global WIDTH / 0", "mine.cl: line 4: "));
  CHECK(refuses("global WIDTH", "global WIDTH - 32", "none may be below 1"));
  CHECK(
      refuses("//! global", "//! local 5\n//! global", "line 4: the local size 5 does not divide"));
  CHECK(refuses("//! kernel convolve", "//! kernel other", "other"));
  CHECK(refuses("//! kernel", "// kernel", "line 4: a '//! kernel' line must come first"));
  CHECK(refuses(", int images", "", "mine.cl"));
  CHECK(run("--images batch.bin --kernel mine.cl --precision int8").failed(2, "fp32"));
}

}  // namespace
}  // namespace cnn::test
