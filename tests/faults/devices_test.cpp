#include "faulty_job.hpp"

namespace cnn::test {
namespace {

/// PoCL then offers two devices, whose names start with "basic" and "pthread".
struct TwoDevices : FaultyJob {
  static std::string with_two(std::string_view settings) {
    return with_faults(fmt::format("POCL_DEVICES='basic pthread' {}", settings));
  }

  bool available() const {
    if (!loader_takes_layers()) return false;
    const auto devices = run_program(*this, "devices --json", with_two("")).json();
    if (devices.size() == 2 && name_of(devices[1], "name").starts_with("pthread")) return true;
    skip("PoCL 3 is not the only driver");
    return false;
  }

  static std::string name_of(const nlohmann::json& object, const char* key = "device") {
    return object.at(key);
  }
};

TEST_CASE_FIXTURE(TwoDevices, "a GPU is chosen though a broken platform and a CPU come first") {
  if (!available()) return;
  const auto summary =
      run("--images batch.bin --batch 16 --json",
          with_two("FAULTY_PLATFORM=1 FAULTY_GPU=pthread POCL_MAX_PTHREAD_COUNT=1"))
          .json();
  CHECK(name_of(summary).starts_with("pthread"));
  CHECK(summary.at("accuracy") == 1);
}

TEST_CASE_FIXTURE(TwoDevices, "a card is chosen before an integrated GPU with more compute units") {
  if (!available()) return;
  const auto devices =
      run_program(*this, "devices --json",
                  with_two("FAULTY_CARD=basic FAULTY_GPU=pthread POCL_MAX_PTHREAD_COUNT=8"))
          .json();
  REQUIRE(devices[0].at("compute_units") < devices[1].at("compute_units"));
  CHECK(devices[0].at("default") == true);
}

TEST_CASE_FIXTURE(TwoDevices, "a device that is too old is passed over, with the reason") {
  if (!available()) return;
  const std::string faults = with_two("FAULTY_GPU=pthread FAULTY_OLD=pthread");
  const auto devices = run_program(*this, "devices --json", faults).json();
  CHECK(devices[0].at("default") == true);
  CHECK(devices[1].at("unusable") == "it offers OpenCL 1.1, and 1.2 is needed");
  CHECK(run_program(*this, "devices", faults).printed("passed over: it offers OpenCL 1.1"));
  CHECK(run("--images batch.bin --device 1", faults).failed(3, "1.2 is needed"));
  CHECK(run("--images batch.bin --batch 16 --device all --json", faults).json().at("accuracy") ==
        1);
}

TEST_CASE_FIXTURE(TwoDevices,
                  "kernels that allow smaller work-groups than their device are replanned") {
  if (!available()) return;
  const auto summary =
      run("--images batch.bin --batch 16 --json", with_two("FAULTY_GPU=pthread FAULTY_GROUP=32"))
          .json();
  CHECK(name_of(summary).starts_with("pthread"));
  CHECK(summary.at("accuracy") == 1);
}

TEST_CASE_FIXTURE(TwoDevices, "devices share a job, with results in input order") {
  if (!available()) return;
  write("many.bin", colour_records(2000));
  const auto summary = run("--device all --images many.bin --batch 16 --json", with_two("")).json();
  CHECK(summary.at("accuracy") == 1);
  const auto& shares = summary.at("devices");
  CHECK(shares.at(0).at("images").get<int>() + shares.at(1).at("images").get<int>() == 2000);
}

TEST_CASE_FIXTURE(TwoDevices, "one failing device does not stop the benchmark of the others") {
  if (!available()) return;
  const Outcome outcome = run("bench --device all --images batch.bin --batch 16 --repeats 1 --json",
                              with_two("FAULTY_DEVICE=basic"));
  CHECK(outcome.failed(3, "clCreateContext failed"));
  const auto saved = nlohmann::json::parse(outcome.out);
  REQUIRE(saved.at("results").size() == 1);
  CHECK(name_of(saved["results"][0]).starts_with("pthread"));
  CHECK(name_of(saved.at("failures").at(0)).starts_with("basic"));
}

}  // namespace
}  // namespace cnn::test
