#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cnn/device.hpp"
#include "support/colour_job.hpp"

namespace cnn::test {
namespace {

double number(const nlohmann::json& object, const char* key) { return object.at(key); }

std::vector<std::string> names_of(const nlohmann::json& steps) {
  std::vector<std::string> names;
  for (const auto& step : steps) {
    names.push_back(fmt::format("{} {}", step.at("name").dump(), step.at("algorithm").dump()));
  }
  return names;
}

/// The logits in out.npy are those of colour_records(31).
void check_colour_logits(const Scratch& scratch, double tolerance) {
  const std::vector<float> logits = read_npy_floats(scratch / "out.npy");
  REQUIRE(logits.size() == 31 * 3);
  for (std::size_t at = 0; at < logits.size(); ++at) {
    CHECK(std::abs(logits[at] - (at % 3 == at / 3 % 3 ? 1 : -1)) <= tolerance);
  }
}

TEST_CASE_FIXTURE(Scratch, "devices lists each device as the library finds it") {
  const auto listed = run_program(*this, "devices --json").json();
  const Outcome text = run_program(*this, "devices");
  REQUIRE(listed.size() == list_devices().size());
  for (const DeviceInfo& device : list_devices()) {
    const auto& entry = listed.at(device.index);
    const bool is_default = device.index == find_device().index;
    CHECK(entry.at("index") == device.index);
    CHECK(entry.at("name") == device.name);
    CHECK(entry.at("kind") == std::string(to_string(device.kind)));
    CHECK(entry.at("driver") == device.driver);
    CHECK(entry.at("compute_units") == device.compute_units);
    CHECK(entry.at("precisions").size() == device.precisions.size());
    CHECK(entry.at("default") == is_default);
    CHECK(text.printed(
        fmt::format("{}: {}{}\n", device.index, device.name, is_default ? " (default)" : "")));
  }
}

TEST_CASE_FIXTURE(ColourJob, "verify checks the steps that run, against tolerances that bite") {
  const auto report = run("verify --batch 30 --count 3 --json").json();
  CHECK(report.at("passed") == true);
  CHECK(report.at("images") == 3);
  CHECK(report.at("precision") == "fp32");
  const auto& steps = report.at("steps");
  for (const auto& step : steps) {
    CHECK(number(step, "error") <= number(step, "tolerance"));
    CHECK(number(step, "tolerance") <= 1e-3);
  }

  const auto profile = run("--images batch.bin --batch 30 --profile --json").json().at("profile");
  REQUIRE_FALSE(steps.empty());
  for (const std::string& step : names_of(steps)) {
    CAPTURE(step);
    CHECK(std::ranges::count(names_of(profile), step) == 1);
  }
  CHECK(run("verify --batch 30").printed(fmt::format("{0} of {0} steps match", steps.size())));
}

TEST_CASE_FIXTURE(ColourJob, "bench gives a result for each batch") {
  const auto results =
      run("bench --batch 1,30 --count 40 --repeats 2 --images batch.bin --profile --json")
          .json()
          .at("results");
  REQUIRE(results.size() == 2);
  CHECK(results[0].at("batch") == 1);
  CHECK(results[1].at("batch") == 30);
  for (const auto& result : results) {
    CHECK(result.at("precision") == "fp32");
    CHECK(result.at("job_images") == 40);
    CHECK(result.at("accuracy") == 1);
    CHECK(result.at("accuracy_images") == 31);
    CHECK(result.at("flops_per_image") == 18);
    CHECK(number(result, "job_images_per_second") * number(result, "job_ms") ==
          doctest::Approx(40'000));
    CHECK(number(result, "share_of_peak") * number(result, "peak_gflops") * 1e9 ==
          doctest::Approx(18 * number(result, "images_per_second")));
    double shares = 0;
    for (const auto& step : result.at("profile")) shares += number(step, "share");
    CHECK(shares == doctest::Approx(1));
    for (const char* key : {"images_per_second", "latency_ms", "job_ms", "share_of_peak"})
      CHECK(result.at(key) > 0);
  }
}

TEST_CASE_FIXTURE(ColourJob, "bench lists a failure, and goes on") {
  const Outcome outcome = run("bench --precision int8,fp32 --batch 30 --repeats 1 --json");
  CHECK(outcome.failed(2, "int8 needs activation ranges"));
  const auto report = nlohmann::json::parse(outcome.out);
  REQUIRE(report.at("results").size() == 1);
  CHECK(report.at("results")[0].at("precision") == "fp32");
  REQUIRE(report.at("failures").size() == 1);
  CHECK(report.at("failures")[0].at("precision") == "int8");
  CHECK(report.at("failures")[0].at("batch") == 30);
}

TEST_CASE_FIXTURE(ColourJob, "a run uses what tune stored, and does without a damaged file") {
  const auto tuning =
      run("tune --batch 30 --seconds 2 --workspace 0 --output t.json --json").json();
  const auto& winner = tuning.at("layers").back().at("ranking").at(0);
  CHECK(winner.at("workspace_bytes") == 0);
  CHECK(winner.at("seconds") > 0);
  const auto entries = nlohmann::json::parse(read_file(*this / "t.json")).at("entries");
  CHECK(entries.size() == tuning.at("layers").size());
  CHECK(std::ranges::count_if(entries, [&](const auto& entry) {
          return entry.at("device") == tuning.at("device") && entry.at("batch") == 30 &&
                 entry.at("layer") == tuning.at("layers").back().at("shape") &&
                 entry.at("algorithm") == winner.at("algorithm");
        }) == 1);

  const std::string job =
      "--images batch.bin --batch 30 --profile --json --logits out.npy --tuning ";
  const auto tuned = run(job + "t.json").json();
  CHECK(std::ranges::count_if(tuned.at("profile"), [&](const auto& step) {
          return step.at("name") == "mix" && step.at("settings") == winner.at("settings");
        }) == 1);
  check_colour_logits(*this, 1e-6);
  write("t.json", read_file(*this / "t.json").substr(0, 50));
  CHECK(run(job + "t.json").json().at("accuracy") == 1);
  CHECK(run(job + "absent.json").failed(2, "absent.json"));
  CHECK(run("tune --output colours.safetensors").failed(2, "would destroy the input"));
}

TEST_CASE_FIXTURE(ColourJob, "convert goes both ways between raw weights and safetensors") {
  CHECK(run_program(*this,
                    "convert --model colours.json --weights colours.bin --output a.safetensors")
            .status == 0);
  CHECK(run_program(*this, "convert --weights a.safetensors --output back.bin").status == 0);
  CHECK(read_file(*this / "back.bin") == read_file(*this / "colours.bin"));
  CHECK(read_file(*this / "a.safetensors") == read_file(*this / "colours.safetensors"));
  CHECK(run("convert --output colours.safetensors").failed(2, "would destroy the input"));
  CHECK(read_file(*this / "a.safetensors") == read_file(*this / "colours.safetensors"));
}

TEST_CASE_FIXTURE(ColourJob, "convert stores int8 weights that give the same logits") {
  REQUIRE(run("convert --precision int8 --output small.safetensors").status == 0);
  CHECK(read_file(*this / "small.safetensors").find(bytes_of<char>({127, 0, 0, 0, 127, 0})) !=
        std::string::npos);
  const std::string job = "--images batch.bin --batch 30 --logits out.npy";
  REQUIRE(run_program(*this, job + " --weights small.safetensors").status == 0);
  check_colour_logits(*this, 1e-6);
}

TEST_CASE_FIXTURE(ColourJob, "convert makes the course's files, or neither") {
  CHECK(run("convert --images batch.bin --count 010 --output i.bin --labels-output l.bin").status ==
        0);
  std::vector<float> normalised;
  for (int map = 0; map < 10 * 3; ++map) {
    normalised.insert(normalised.end(), 1024, map % 3 == map / 3 % 3 ? 1 : -1);
  }
  CHECK((read_file(*this / "i.bin") == bytes_of(normalised)));
  CHECK(read_file(*this / "l.bin") == bytes_of<int>({0, 1, 2, 0, 1, 2, 0, 1, 2, 0}));
  CHECK(run("convert --images i.bin --output j.bin --labels-output m.bin").failed(2, "--labels"));
  CHECK_FALSE(exists(*this / "j.bin"));
  CHECK(run("convert --images batch.bin --output i.npy").failed(2, "raw .bin"));
}

}  // namespace
}  // namespace cnn::test
