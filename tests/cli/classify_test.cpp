#include <fmt/format.h>

#include <limits>

#include "support/colour_job.hpp"

namespace cnn::test {
namespace {

TEST_CASE_FIXTURE(ColourJob, "every image has one result, and accuracy is over just those") {
  std::vector<int> labels(40);
  for (int image = 1; image < 40; ++image) labels[image] = image % 3;
  labels[0] = 2;
  write("labels.bin", bytes_of(labels));
  for (const int count : {1, 29, 30, 31}) {
    CAPTURE(count);
    const auto summary = run(fmt::format("--images batch.bin --labels labels.bin --batch 30 "
                                         "--count {} --json --logits out.npy",
                                         count))
                             .json();
    CHECK(summary["images"] == count);
    CHECK(summary["labels_matched"] == "labels.bin, int32 [40], by position");
    CHECK(summary["accuracy"] == doctest::Approx((count - 1.0) / count));
    const std::vector<float> logits = read_npy_floats(*this / "out.npy");
    REQUIRE(logits.size() == 3 * count);
    for (int at = 0; at < 3 * count; ++at) {
      CHECK(logits[at] == doctest::Approx(at % 3 == at / 3 % 3 ? 1 : -1));
    }
  }
}

TEST_CASE_FIXTURE(ColourJob, "a picture, a record and floats give the same answer") {
  std::string red;
  for (int pixel = 0; pixel < 1024; ++pixel) red += "\xC0\x40\x40";
  write("red.png", png_file({3, 32, 32}, red));
  write("answer.out", "Image 0000: red 0.786986\n");
  REQUIRE(run("convert --images red.png --output floats.bin").status == 0);
  for (const std::string images : {"red.png", "batch.bin", "floats.bin"}) {
    CHECK(run("--batch 30 --count 1 --expect answer.out --images " + images).printed("passed"));
  }
  CHECK(run("--batch 30 --images red.png").printed("78.7% red   10.7% green   10.7% blue"));
}

TEST_CASE_FIXTURE(ColourJob, "the JSON summary has what scripts depend on") {
  write("floats.bin", bytes_of(std::vector<float>(3072, -1)));
  const auto summary = run("--images floats.bin --batch 30 --profile --json").json();
  CHECK(summary.at("accuracy").is_null());
  CHECK(summary.at("precision") == "fp32");
  CHECK(summary.at("device").is_string());
  for (const char* key : {"setup_seconds", "elapsed_seconds", "images_per_second"}) {
    CHECK(summary.at(key) > 0);
  }
  double shares = 0;
  for (const auto& step : summary.at("profile")) shares += step.at("share").get<double>();
  CHECK(shares == doctest::Approx(1));
}

TEST_CASE_FIXTURE(ColourJob, "accuracy is given by class, in the terminal and in JSON") {
  write("labels.txt", "red\nred\nblue\nblue\n");
  const std::string job = "--images batch.bin --labels labels.txt --count 4 --batch 30 --top 2";
  const auto summary = run(job + " --json").json();
  CHECK(summary.at("top_k").at("accuracy") == 0.75);
  CHECK(summary.at("confusion").dump() == "[[1,1,0],[0,0,0],[1,0,1]]");
  CHECK(summary.at("classes")[2].at("precision") == 1);
  CHECK(summary.at("classes")[1].at("recall").is_null());

  const Outcome outcome = run(job + " --per-class");
  CHECK(outcome.printed("blue          2          1     100.0%   50.0%"));
  CHECK(outcome.printed("blue                 1      0     1"));
}

TEST_CASE_FIXTURE(ColourJob, "a trace has each batch's kernels, within the run's time") {
  const auto summary = run("--images batch.bin --batch 30 --trace trace.json --json").json();
  const auto trace = nlohmann::json::parse(read_file(*this / "trace.json"));
  int mixes = 0;
  for (const auto& event : trace.at("traceEvents")) {
    if (event.at("ph") != "X") continue;
    if (event.at("name").get<std::string>().find("mix") != std::string::npos) ++mixes;
    CHECK(event.at("ts") >= 0);
    CHECK(event.at("ts") < 1e6 * summary.at("elapsed_seconds").get<double>());
  }
  CHECK(mixes >= 2);
}

TEST_CASE_FIXTURE(ColourJob, "int8 needs a calibration, which convert stores") {
  const std::string job = "--images batch.bin --batch 30 --precision int8 --json";
  CHECK(run(job).failed(2, "calibrat"));
  CHECK(run(job + " --calibration batch.bin").json().at("accuracy") == 1);
  CHECK(run("convert --calibration batch.bin --output raw.bin").failed(2, "only .safetensors"));
  REQUIRE(run("convert --calibration batch.bin --output ranged.safetensors").status == 0);
  CHECK(run_program(*this, job + " --weights ranged.safetensors").json().at("accuracy") == 1);
  CHECK(run_program(*this, job + " --weights ranged.safetensors --mean 0").failed(2, "calibrat"));
}

TEST_CASE_FIXTURE(ColourJob, "eight runs that start at once on cold caches agree") {
  write("eight.sh", R"(for n in 1 2 3 4 5 6 7 8; do "$@" --output $n.txt & done; wait)");
  const Outcome all = run("--images batch.bin --batch 30",
                          "XDG_CACHE_HOME=$PWD POCL_CACHE_DIR=$PWD/pocl sh eight.sh");
  INFO(all.err);
  CHECK(read_file(*this / "1.txt").ends_with("Accuracy: 1.000000\n"));
  for (int other = 2; other <= 8; ++other) {
    CHECK(read_file(*this / fmt::format("{}.txt", other)) == read_file(*this / "1.txt"));
  }
}

TEST_CASE_FIXTURE(ColourJob, "--expect fails with status 1, and a short file with status 2") {
  write("answer.txt", "Image 0000 : 0 : red\t0.786986\nImage 0001 : 2 : blue\t0.786986\n");
  const std::string job = "--images batch.bin --batch 30 --expect answer.txt";
  CHECK(run(job + " --count 2").failed(1, "image 1: expected blue 0.786986, found green"));
  CHECK(run(job).failed(2, "expected answers for 31 images, found 2"));
}

TEST_CASE_FIXTURE(ColourJob, "--output can be standard output, and --classes and --mean apply") {
  write("names.txt", "rouge\nvert\nbleu\n");
  const Outcome outcome =
      run("--images batch.bin --batch 30 --count 1 --classes names.txt --mean 1,0,1 --output "
          "/dev/stdout");
  CHECK(outcome.out.starts_with("Image 0000 : 1 : vert "));
  CHECK(outcome.printed("Accuracy: 0.000000\nModel:"));
  CHECK(outcome.printed("mean 1,0,1, std 0.251 (from the options)"));
}

TEST_CASE_FIXTURE(ColourJob, "floats that were not normalised stop the run, as does NaN") {
  std::vector<float> values(3072, 255);
  values[0] = 0;
  write("floats.bin", bytes_of(values));
  CHECK(run("--images floats.bin --batch 30").failed(2, "--floats"));
  values[5] = std::numeric_limits<float>::quiet_NaN();
  write("floats.bin", bytes_of(values));
  CHECK(run("--images floats.bin --batch 30 --output out.txt").failed(2, "image 0"));
  CHECK_FALSE(exists(*this / "out.txt"));
}

TEST_CASE_FIXTURE(ColourJob, "a corrupt picture stops the run and leaves the earlier output") {
  write("pictures/broken.png", "not a picture");
  write("out.txt", "earlier");
  CHECK(run("--images pictures --batch 30 --output out.txt --force")
            .failed(2, "pictures/broken.png"));
  CHECK(read_file(*this / "out.txt") == "earlier");
}

TEST_CASE_FIXTURE(Scratch,
                  "with no arguments, from any folder, the bundled model runs the sample") {
  const auto summary = run_program(*this, "--json").json();
  CHECK(summary["images"] == 20);
  CHECK(summary["accuracy"] >= 0.9);
  CHECK(summary["pictures"][0]["top"][0]["name"] == "airplane");
}

}  // namespace
}  // namespace cnn::test
