#include <array>
#include <map>
#include <sstream>

#include "core/parallel.hpp"
#include "faulty_job.hpp"

namespace cnn::test {
namespace {

constexpr const char* job = "--images batch.bin --batch 16 --profile --json";

struct Fault {
  std::string function;
  int after = 0;
  bool lost = false;

  /// The bindings do without some answers, and nothing waits for a clean-up.
  [[nodiscard]] bool may_go_unnoticed() const {
    return function.starts_with("clGet") || function == "clFinish" ||
           function == "clEnqueueUnmapMemObject";
  }
};

/// Each call of a run fails once. At each one that involves the queue, the device is also lost.
std::vector<Fault> faults_for(const std::string& listing) {
  std::vector<Fault> faults;
  std::map<std::string, int> calls;
  std::istringstream lines(listing);
  for (std::string word, function; lines >> word >> function;) {
    const int after = calls[function]++;
    faults.push_back({function, after});
    if (function.starts_with("clEnqueue") || function == "clWaitForEvents") {
      faults.push_back({function, after, true});
    }
  }
  return faults;
}

TEST_CASE_FIXTURE(FaultyJob, "whichever call fails, the run says so and leaves no result") {
  if (!loader_takes_layers()) return;
  run(job);  // Its trials are then behind it, as they are for the runs below.
  const Outcome clean = run(fmt::format("{} --output out.txt", job), with_faults("FAULTY_LIST=1"));
  REQUIRE(clean.status == 0);
  const std::string right_answers = read_file(*this / "out.txt");
  const std::vector<Fault> faults = faults_for(clean.err);
  REQUIRE(faults.size() > 30);

  parallel_for(faults.size(), [&](std::size_t index) {
    const Fault& fault = faults[index];
    const std::string settings = fmt::format("FAULTY_CALL={} FAULTY_AFTER={} FAULTY_LOST={}",
                                             fault.function, fault.after, fault.lost ? "1" : "");
    const FaultyJob own;
    own.write("out.txt", "earlier");
    const Outcome outcome =
        own.run(fmt::format("{} --output out.txt --force", job), with_faults(settings));
    INFO(settings, "\n", outcome.err);
    if (outcome.status == 0 && fault.may_go_unnoticed()) {
      CHECK(read_file(own / "out.txt") == right_answers);
      return;
    }
    CHECK(outcome.failed(3, " failed with CL_"));
    if (!fault.lost && !fault.may_go_unnoticed()) {
      CHECK(outcome.failed(3, fault.function + " failed with CL_OUT_OF_RESOURCES"));
    }
    CHECK(outcome.out.empty());
    CHECK(read_file(own / "out.txt") == "earlier");
  });
}

TEST_CASE_FIXTURE(FaultyJob, "whichever command fails on a card, run leaves no array") {
  if (!loader_takes_layers()) return;
  const auto run_on_card = [](const FaultyJob& own, const std::string& faults) {
    return own.run("run --images batch.bin --batch 16 --precision fp16 --output out",
                   with_faults("FAULTY_CARD=pthread " + faults));
  };
  REQUIRE(run_on_card(*this, "").status == 0);
  std::vector<Fault> faults = faults_for(run_on_card(*this, "FAULTY_LIST=1").err);
  std::erase_if(faults, [](const Fault& fault) {
    constexpr std::array moving{"clEnqueueWriteBuffer", "clEnqueueReadBuffer",
                                "clEnqueueFillBuffer",  "clEnqueueBarrierWithWaitList",
                                "clWaitForEvents",      "clFlush"};
    return std::ranges::count(moving, fault.function) == 0;
  });
  REQUIRE(faults.size() > 10);
  parallel_for(faults.size(), [&](std::size_t index) {
    const Fault& fault = faults[index];
    const std::string settings = fmt::format("FAULTY_CALL={} FAULTY_AFTER={} FAULTY_LOST={}",
                                             fault.function, fault.after, fault.lost ? "1" : "");
    const FaultyJob own;
    const Outcome outcome = run_on_card(own, settings);
    INFO(settings, "\n", outcome.err);
    CHECK(outcome.failed(3, " failed with CL_"));
    CHECK_FALSE(std::filesystem::exists(own / "out"));
  });
}

TEST_CASE_FIXTURE(FaultyJob, "a kernel that is aborted while the queue goes on is an error") {
  if (!loader_takes_layers()) return;
  constexpr const char* unprofiled = "--images batch.bin --batch 16";
  run(unprofiled);
  const auto launches = std::ranges::count_if(
      faults_for(run(unprofiled, with_faults("FAULTY_LIST=1")).err),
      [](const Fault& fault) { return fault.function == "clEnqueueNDRangeKernel" && !fault.lost; });
  const Outcome outcome =
      run(unprofiled, with_faults(fmt::format("FAULTY_ABORT={}", launches - 2)));
  CHECK(outcome.failed(3, "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"));
  CHECK(outcome.out.empty());
}

TEST_CASE_FIXTURE(FaultyJob, "threads that upload weights take turns at the queue") {
  if (!loader_takes_layers()) return;
  CHECK(run("--images batch.bin --batch 16 --json", with_faults("FAULTY_SERIAL=1"))
            .json()
            .at("accuracy") == 1);
}

TEST_CASE_FIXTURE(FaultyJob, "a kernel that does not build shows its log") {
  if (!loader_takes_layers()) return;
  const Outcome outcome = run(job, with_faults("FAULTY_SOURCE=1"));
  CHECK(outcome.failed(3, "CL_BUILD_PROGRAM_FAILURE"));
  CHECK(outcome.failed(3, "spoilt on purpose"));
}

}  // namespace
}  // namespace cnn::test
