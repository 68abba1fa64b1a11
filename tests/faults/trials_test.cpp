#include "faulty_job.hpp"
#include "support/refusal.hpp"
#include "support/two_layers.hpp"

namespace cnn::test {
namespace {

/// Verdicts go into the job's folder, so that those of a faulty driver are not kept.
struct Tried : FaultyJob {
  Tried() { write_two_layers(*this); }

  Outcome classify(std::string_view faults, std::string_view options = "") const {
    return run_program(
        *this, fmt::format("{} --images batch.bin --batch 4 --json {}", two_layers, options),
        with_faults(
            fmt::format("FAULTY_GPU=pthread XDG_CACHE_HOME='{}' {}", folder().string(), faults)));
  }
};

TEST_CASE_FIXTURE(Tried, "an algorithm that fails its trial gives way, and the verdict is kept") {
  if (!loader_takes_layers()) return;
  const std::string path = classify("FAULTY_IDLE=ITEM_ROWS").json().at("path");
  CHECK_SAYS(path, "gpu_direct failed its trial");

  const auto again = classify("", "--logits tried.npy").json();
  CHECK(again.at("path") == path);
  run_program(*this, fmt::format("{} --images batch.bin --batch 4 --logits sound.npy", two_layers));
  const std::vector<float> sound = read_npy_floats(*this / "sound.npy");
  CHECK(std::ranges::equal(read_npy_floats(*this / "tried.npy"), sound,
                           [](float one, float other) { return std::abs(one - other) < 1e-4; }));
}

TEST_CASE_FIXTURE(Tried, "the entry and the head have their trials") {
  if (!loader_takes_layers()) return;
  CHECK(classify("FAULTY_IDLE='void reorder'").failed(3, "the step 'input' failed its trial"));
  const Tried other;
  CHECK(other.classify("FAULTY_IDLE='void classify'").failed(3, "'softmax' failed its trial"));
}

TEST_CASE_FIXTURE(Tried, "a driver that runs nothing right is refused") {
  if (!loader_takes_layers()) return;
  CHECK(classify("FAULTY_IDLE=kernel").failed(3, "gave wrong results"));
}

}  // namespace
}  // namespace cnn::test
