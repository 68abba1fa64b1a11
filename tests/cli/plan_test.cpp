#include "support/colour_job.hpp"

namespace cnn::test {
namespace {

TEST_CASE_FIXTURE(Scratch, "plan shows a convolution with SiLU as one step, as a run takes it") {
  write("silu.json",
        R"({"version": 1, "input": {"shape": [3, 32, 32], "mean": 128, "std": 64}, "layers": [
    {"name": "../stem", "op": "conv", "outputs": 3, "kernel": 32},
    {"name": "gate", "op": "sigmoid"},
    {"name": "silu", "op": "multiply", "inputs": ["../stem", "gate"]}]})");
  write("silu.bin", bytes_of(std::vector<float>(3 * 3072 + 3, 0.001F)));
  write("batch.bin", colour_records(2));
  const std::string model = " --model silu.json --weights silu.bin --batch 2 --json";
  const auto steps = run_program(*this, "plan --source kernels" + model).json().at("steps");
  REQUIRE(steps.size() == 3);
  CHECK(steps[1].at("name") == "../stem+gate+silu");
  CHECK(steps[1].at("flops_per_image") == 2 * 3 * 3072);
  const std::string source = steps[1].at("source");
  CHECK((source == "kernels/001_.._stem+gate+silu.cl" ||
         source == "kernels\\001_.._stem+gate+silu.cl"));
  CHECK(read_file(*this / "kernels/001_.._stem+gate+silu.cl").find("sigmoid(result_0)") !=
        std::string::npos);

  const auto profile =
      run_program(*this, "--images batch.bin --profile" + model).json().at("profile");
  REQUIRE(profile.size() == steps.size());
  for (std::size_t step = 0; step < steps.size(); ++step) {
    for (const char* key : {"name", "algorithm", "settings", "output"})
      CHECK(profile[step].at(key) == steps[step].at(key));
  }
}

TEST_CASE_FIXTURE(ColourJob, "plan prints a table, and refuses a file as its folder") {
  const Outcome outcome = run("plan --batch 7");
  CHECK(outcome.printed("fp32 3x1x1, channels-last in 16"));
  CHECK(outcome.printed("Batches of 7 in fp32"));
  CHECK(run("plan --source batch.bin").failed(2, "batch.bin"));
}

}  // namespace
}  // namespace cnn::test
