// What release 0.1 stored opens whole, and its command line keeps its meaning. files/README.md says
// what each file must give. Never edit those files to make a test pass.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/program.hpp"

namespace cnn::test {
namespace {

using Json = nlohmann::json;

constexpr double fp32_tolerance = 1e-5;

struct ReleasedFiles : Scratch {
  ReleasedFiles() { std::filesystem::copy(CNN_RELEASED_FILES, folder()); }

  Json stored(std::string_view name) const { return Json::parse(read_file(*this / name)); }

  /// On a CPU and in batches of 4, which is what the tuning file is for.
  Json classify(const std::string& arguments) const {
    const std::string job = "--device cpu --batch 4 --images images.npy --logits out.npy --json ";
    return run_program(*this, job + arguments).json();
  }

  void check_logits(std::string_view expected_file, double tolerance) const {
    const std::vector<float> found = read_npy_floats(*this / "out.npy");
    const std::vector<float> expected = read_npy_floats(*this / expected_file);
    REQUIRE(expected.size() == 36);
    REQUIRE(found.size() == expected.size());
    for (std::size_t at = 0; at < found.size(); ++at) {
      CHECK(std::abs(found[at] - expected[at]) <= tolerance);
    }
  }
};

/// Later releases may add members, but each stored one keeps its name and its kind of value.
void check_members(const Json& stored, const Json& found) {
  const Json flat = found.flatten();
  const Json wanted = stored.flatten();
  for (const auto& member : wanted.items()) {
    CAPTURE(member.key());
    REQUIRE(flat.contains(member.key()));
    CHECK(std::string(flat.at(member.key()).type_name()) == member.value().type_name());
  }
}

bool follows(const Json& step, const Json& entry) {
  const std::string settings = fmt::format(" {} ", step.at("settings").get<std::string>());
  for (const auto& setting : entry.at("settings").items()) {
    const std::string text = fmt::format(" {}={} ", setting.key(), setting.value().get<int>());
    if (settings.find(text) == std::string::npos) return false;
  }
  return step.at("algorithm") == entry.at("algorithm");
}

TEST_CASE_FIXTURE(ReleasedFiles, "a description with raw weights gives its logits and answers") {
  classify("--model every_op.json --weights every_op.bin --expect answer.txt --output out.txt");
  check_logits("logits.npy", fp32_tolerance);
  const std::string answers = read_file(*this / "answer.txt");
  const std::string written = read_file(*this / "out.txt");
  CHECK(written.size() == answers.size());
  CHECK(written.starts_with("Image 0000 : 0 : cat       \t0.5142"));
}

TEST_CASE_FIXTURE(ReleasedFiles, "converted weights give the same logits, and lose no value") {
  classify("--weights float.safetensors");
  check_logits("logits.npy", fp32_tolerance);
  REQUIRE(run_program(*this, "convert --weights float.safetensors --output raw.bin").status == 0);
  CHECK(read_file(*this / "raw.bin") == read_file(*this / "every_op.bin"));
}

TEST_CASE_FIXTURE(ReleasedFiles, "int8 weights give their logits, and bring their calibration") {
  classify("--weights calibrated.safetensors");
  check_logits("calibrated.logits.npy", fp32_tolerance);
  CHECK(classify("--weights calibrated.safetensors --precision int8").at("precision") == "int8");
  check_logits("calibrated.logits.npy", 0.05);
}

TEST_CASE_FIXTURE(ReleasedFiles, "a tuning file's choices are used, though the kernels changed") {
  const Json devices = run_program(*this, "devices --json").json();
  const auto cpu =
      std::ranges::find_if(devices, [](const Json& device) { return device.at("kind") == "cpu"; });
  REQUIRE(cpu != devices.end());
  Json tuning = stored("tuning.json");
  for (Json& entry : tuning.at("entries")) {
    entry["device"] = cpu->at("name");
    entry["driver"] = cpu->at("driver");
  }
  write("here.json", tuning.dump());

  const std::string job = "--weights float.safetensors --profile --tuning ";
  write("empty.json", R"({"version": 1, "entries": []})");
  const Json untuned = classify(job + "empty.json").at("profile");
  const Json tuned = classify(job + "here.json").at("profile");
  check_logits("logits.npy", fp32_tolerance);

  int changed = 0;
  for (const Json& entry : tuning.at("entries")) {
    if (entry.at("settings").empty()) continue;  // Nothing was chosen, and it may now be fused.
    CAPTURE(entry);
    const auto chosen = [&](const Json& step) { return follows(step, entry); };
    CHECK(std::ranges::any_of(tuned, chosen));
    changed += std::ranges::none_of(untuned, chosen);
  }
  CHECK_MESSAGE(changed > 0, "the file must differ from the defaults, or this shows nothing");
}

TEST_CASE_FIXTURE(ReleasedFiles, "compare reads every figure of a saved bench") {
  Json expected = stored("bench.json").at("results").at(0);
  expected["source"] = "bench";
  const Json results = run_program(*this, "compare bench.json --json").json().at("results");
  REQUIRE(results.size() == 1);
  for (const auto& member : expected.items()) CHECK(results[0].at(member.key()) == member.value());
  CHECK(run_program(*this, "compare bench.json").printed(" 9187 "));
}

TEST_CASE_FIXTURE(ReleasedFiles, "bench keeps the members of its JSON") {
  const Json expected = stored("bench.json");
  const Json found = run_program(*this,
                                 "bench --device cpu --weights float.safetensors --batch 4 "
                                 "--repeats 1 --json")
                         .json();
  check_members(expected, found);
  for (const char* key : {"precision", "batch", "flops_per_image", "job_images", "accuracy"}) {
    CHECK(found.at("results").at(0).at(key) == expected.at("results").at(0).at(key));
  }
}

TEST_CASE_FIXTURE(ReleasedFiles, "the summary keeps its members and their meanings") {
  const Json expected = stored("summary.json");
  const Json found = classify("--weights float.safetensors");
  check_members(expected, found);
  for (const char* key : {"images", "accuracy", "precision", "path", "warnings"}) {
    CHECK(found.at(key) == expected.at(key));
  }
  CHECK(found.at("batch") == 4);
  CHECK(found.at("device_bytes") >= file_size(*this / "every_op.bin"));
  CHECK(found.at("setup_seconds") > 0);
  CHECK(found.at("images_per_second").get<double>() * found.at("elapsed_seconds").get<double>() ==
        doctest::Approx(12));
  CHECK(found.at("devices").at(0).at("name") == found.at("device"));
  CHECK(found.at("devices").at(0).at("images") == 12);
}

}  // namespace
}  // namespace cnn::test
