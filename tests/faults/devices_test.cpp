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

struct OnPocl : ColourJob {
  std::filesystem::path icd = "/etc/OpenCL/vendors/pocl.icd";
  std::string alone = "OCL_ICD_FILENAMES= OCL_ICD_VENDORS=" + (*this / "vendors/").string();

  bool available() const {
    if (exists(icd)) {
      write("vendors/pocl.icd", read_file(icd));
    } else {
      skip("PoCL is not installed");
    }
    return exists(icd);
  }
};

TEST_CASE_FIXTURE(OnPocl, "a driver that OCL_ICD_FILENAMES names is used, and listed once") {
  if (!available()) return;
  const std::string named =
      fmt::format("{} OCL_ICD_FILENAMES=absent.so:$(cat {})", alone, icd.string());
  CHECK(run_program(*this, "devices --json", named).json().size() == 1);
  remove(*this / "vendors/pocl.icd");
  CHECK(run("--images batch.bin", alone).failed(3, "no OpenCL device"));
  CHECK(run("--images batch.bin --json", named).json().at("accuracy") == 1);
}

TEST_CASE_FIXTURE(OnPocl, "PoCL's cache is named if it cannot be made, or is damaged") {
  if (!available()) return;
  CHECK(run("--images batch.bin", alone + " POCL_CACHE_DIR=batch.bin/cache")
            .failed(3, "cannot make its cache folder batch.bin/cache"));

  const std::string own_cache = alone + " POCL_CACHE_DIR=$PWD/kernels";
  REQUIRE(run("--images batch.bin", own_cache).status == 0);
  for (const auto& [extension, bytes] :
       {std::pair(".so", 3000), std::pair(".so", 0), std::pair(".bc", 100), std::pair(".bc", 0)}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(*this / "kernels")) {
      if (file.path().extension() == extension) resize_file(file, bytes);
    }
    CHECK(run("--images batch.bin", own_cache).failed(3, "/kernels and try again"));
  }
}

}  // namespace
}  // namespace cnn::test
