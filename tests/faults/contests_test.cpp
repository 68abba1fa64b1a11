#include <random>

#include "faulty_job.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

constexpr std::string_view right_dots =
    "int __attribute__((overloadable)) dot_4x8packed_su_int(uint a, uint b) {"
    "  int4 terms = convert_int4(as_char4(a)) * convert_int4(as_uchar4(b));"
    "  return terms.x + terms.y + terms.z + terms.w; }";
constexpr std::string_view wrong_dots =
    "int __attribute__((overloadable)) dot_4x8packed_su_int(uint a, uint b) { return a & b & 255; "
    "}";
constexpr std::string_view missing_dots = "#error there is no such function";

constexpr std::string_view portable_kernels = "ITEM_ROWS";
constexpr std::string_view packed_kernels = "UNIT_BYTE_DOTS 1";

/// A GPU that claims dot products. Verdicts go into the job's folder, and PoCL's programs do not.
struct Contested : FaultyJob {
  Contested() {
    write("one.json", R"({"version": 1, "input": {"shape": [3, 32, 32], "mean": 128, "std": 64},
      "layers": [{"name": "scores", "op": "dense", "outputs": 3}]})");
    std::vector<float> weights(3 * 3 * 32 * 32 + 3);
    std::mt19937 random;
    for (float& weight : weights) weight = std::normal_distribution<float>(0, 0.02F)(random);
    write("one.bin", bytes_of(weights));
    const Outcome converted =
        run_program(*this,
                    "convert --model one.json --weights one.bin --calibration batch.bin --all-int8 "
                    "--output one.safetensors");
    REQUIRE(converted.status == 0);
  }

  Outcome on_gpu(std::string_view arguments, std::string_view dots, std::string_view slow) const {
    static const Scratch programs;
    return run_program(
        *this, std::string(arguments),
        with_faults(fmt::format("FAULTY_GPU=pthread XDG_CACHE_HOME='{}' POCL_CACHE_DIR='{}' "
                                "FAULTY_DOTS='{}' FAULTY_SLOW='{}'",
                                folder().string(), programs.folder().string(), dots, slow)));
  }

  std::string path_with(std::string_view dots, std::string_view slow) const {
    const Outcome outcome = on_gpu(
        "--weights one.safetensors --precision int8 --images batch.bin --count 4 --json "
        "--logits logits.npy",
        dots, slow);
    CHECK(outcome.err.find("cnn_cifar") == std::string::npos);  // PoCL counts its errors there.
    return outcome.json().at("path");
  }
};

TEST_CASE_FIXTURE(Contested, "a path that nobody has timed is kept if it wins, and only then") {
  if (!loader_takes_layers()) return;
  CHECK(path_with(right_dots, portable_kernels) == "8-bit dot products");
  const std::vector<float> packed = read_npy_floats(*this / "logits.npy");
  // The verdict stands, although it would now go the other way.
  CHECK(path_with(right_dots, packed_kernels) == "8-bit dot products");

  std::filesystem::remove_all(*this / "cnn_cifar" / "contests");
  CHECK(path_with(right_dots, packed_kernels) == "portable OpenCL C");
  CHECK(read_npy_floats(*this / "logits.npy") == packed);
}

TEST_CASE_FIXTURE(Contested, "a path that does not build is passed over without a word") {
  if (!loader_takes_layers()) return;
  CHECK(path_with(missing_dots, portable_kernels) == "portable OpenCL C");
}

TEST_CASE_FIXTURE(Contested, "a winner that gives wrong results is not kept, and verify names it") {
  if (!loader_takes_layers()) return;
  CHECK_SAYS(path_with(wrong_dots, portable_kernels),
             "portable OpenCL C (gpu_packed failed its trial");

  constexpr std::string_view verify = "verify --all --algorithm packed_attention";
  const Outcome wrong = on_gpu(verify, wrong_dots, "");
  CHECK(wrong.status == 1);
  CHECK_SAYS(wrong.out, "0 paths match the float64 reference, 1 do not");
  const Outcome unbuilt = on_gpu(verify, missing_dots, "");
  CHECK_SAYS(unbuilt.out, "not built");
  CHECK(unbuilt.out.find(std::filesystem::temp_directory_path().string()) == std::string::npos);

  const auto report = on_gpu(fmt::format("{} --json", verify), right_dots, "").json();
  CHECK(report.at("passed") == true);
  CHECK(report.at("device").at("instructions").at(0) == "8-bit dot products");
  CHECK(report.at("paths").at(0).at("ms") > 0);
}

}  // namespace
}  // namespace cnn::test
