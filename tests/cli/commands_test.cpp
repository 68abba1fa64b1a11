#include "support/colour_job.hpp"

namespace cnn::test {
namespace {

TEST_CASE_FIXTURE(Scratch, "devices lists each device") {
  const auto devices = run_program(*this, "devices --json").json();
  CHECK(devices.at(0).at("index") == 0);
  CHECK(run_program(*this, "devices").printed(devices.at(0).at("name").get<std::string>()));
}

TEST_CASE_FIXTURE(ColourJob, "verify checks each step") {
  const auto report = run("verify --batch 30 --json").json();
  CHECK(report.at("passed") == true);
  CHECK(report.at("steps").size() >= 2);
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
    CHECK(result.at("profile").size() >= 2);
    for (const char* key : {"images_per_second", "latency_ms", "job_ms", "share_of_peak"})
      CHECK(result.at(key) > 0);
  }
}

TEST_CASE_FIXTURE(ColourJob, "a run uses what tune stored, and does without a damaged file") {
  const auto tuning =
      run("tune --batch 30 --seconds 2 --workspace 0 --output t.json --json").json();
  const auto& winner = tuning.at("layers").back().at("ranking").at(0);
  CHECK(winner.at("workspace_bytes") == 0);

  const std::string job = "--images batch.bin --batch 30 --profile --json --tuning ";
  const auto tuned = run(job + "t.json").json();
  CHECK(std::ranges::count_if(tuned.at("profile"), [&](const auto& step) {
          return step.at("name") == "mix" && step.at("settings") == winner.at("settings");
        }) == 1);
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
  CHECK(run("convert --output colours.safetensors").failed(2, "would destroy the input"));
}

TEST_CASE_FIXTURE(ColourJob, "convert makes the course's files, or neither") {
  CHECK(run("convert --images batch.bin --count 010 --output i.bin --labels-output l.bin").status ==
        0);
  CHECK(file_size(*this / "i.bin") == 10 * 12288);
  CHECK(read_file(*this / "l.bin") == bytes_of<int>({0, 1, 2, 0, 1, 2, 0, 1, 2, 0}));
  CHECK(run("convert --images i.bin --output j.bin --labels-output m.bin").failed(2, "--labels"));
  CHECK_FALSE(exists(*this / "j.bin"));
  CHECK(run("convert --images batch.bin --output i.npy").failed(2, "raw .bin"));
}

}  // namespace
}  // namespace cnn::test
