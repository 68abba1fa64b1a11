#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "support/colour_job.hpp"
#include "support/two_layers.hpp"

namespace cnn::test {
namespace {

struct Dumped : Scratch {
  static constexpr std::size_t pixels = 32 * 32;

  Dumped() {
    write_two_layers(*this);
    write("batch.bin", colour_records(2));
  }

  Outcome run(std::string_view arguments) const {
    return run_program(*this, fmt::format("run --images batch.bin {} {}", two_layers, arguments));
  }

  /// Dumps every layer of a network whose first layer has been changed.
  void dump_with(void (*change)(std::span<float> first_layer)) const {
    std::vector<float> weights = two_layer_weights();
    change(std::span(weights).first(4 * 27 + 4));
    write("two.bin", bytes_of(weights));
    REQUIRE(run("--layer all --raw --output mine").status == 0);
    write_two_layers(*this);
  }

  nlohmann::json difference() const {
    const Outcome outcome = run("--expect mine --json");
    REQUIRE(outcome.status == 1);
    return nlohmann::json::parse(outcome.out).at("expect").at("difference");
  }
};

TEST_CASE_FIXTURE(Dumped, "a layer is written by name and in shape, though a pool is fused to it") {
  const auto outputs = run("--layer second --layer pool --output out --json").json().at("outputs");
  REQUIRE(outputs.size() == 3);
  CHECK(outputs[0].at("shape") == nlohmann::json{2, 5, 32, 32});
  CHECK(outputs[1].at("shape") == nlohmann::json{2, 5, 2, 2});
  const std::vector<float> map = read_npy_floats(*this / "out/second.npy");
  CHECK(std::ranges::max(map) == std::ranges::max(read_npy_floats(*this / "out/pool.npy")));

  REQUIRE(run("--layer second --layer pool --raw --output raw").status == 0);
  CHECK(read_file(*this / "raw/second.bin") == bytes_of(map));
  CHECK(run("--layer third --output out").failed(2, "third"));
}

TEST_CASE_FIXTURE(Dumped, "right dumps match, and one wrong value is found with its place") {
  REQUIRE(run("--layer all --output mine").status == 0);
  CHECK(run("--expect mine").printed("These match: first, second, pool, scores"));

  std::vector<float> second = read_npy_floats(*this / "mine/second.npy");
  const float ours = std::exchange(second.at((5 + 2) * pixels + 3 * 32 + 4), NAN);
  std::filesystem::remove(*this / "mine/second.npy");
  write("mine/second.bin", bytes_of(second));
  const auto found = difference();
  CHECK(found.at("layer") == "second");
  CHECK(found.at("place") == nlohmann::json{1, 2, 3, 4});
  CHECK(found.at("ours") == ours);
  CHECK(found.at("differing") == 1);

  write("mine/second.bin", "1234");
  CHECK(run("--expect mine").failed(2, "mine/second.bin: the dump of second has 1 values"));
}

TEST_CASE_FIXTURE(Dumped, "the usual slips are named") {
  std::string_view slip;
  SUBCASE("bias") {
    slip = "the bias is missing";
    dump_with([](std::span<float> layer) { std::ranges::fill(layer.last(4), 0.F); });
  }
  SUBCASE("flip") {
    slip = "the filter is flipped";
    dump_with([](std::span<float> layer) {
      for (std::size_t filter = 0; filter < 12; ++filter)
        std::ranges::reverse(layer.subspan(9 * filter, 9));
    });
  }
  SUBCASE("ReLU") {
    slip = "the ReLU is missing";
    std::string description = read_file(*this / "two.json");
    constexpr std::string_view relu = R"(, "activation": "relu")";
    write("two.json", description.erase(description.find(relu), relu.size()));
    dump_with([](std::span<float> /*layer*/) {});
  }
  SUBCASE("order") {
    slip = "the channels are last";
    REQUIRE(run("--layer all --output out").status == 0);
    const std::vector<float> first = read_npy_floats(*this / "out/first.npy");
    std::vector<float> turned(4 * pixels);
    for (std::size_t at = 0; at < turned.size(); ++at) turned[at] = first[at % 4 * pixels + at / 4];
    write("mine/first.bin", bytes_of(turned));
  }
  const auto found = difference();
  CHECK(found.at("layer") == "first");
  REQUIRE(found.at("slips").size() == 1);
  CHECK(found["slips"][0].get<std::string>().starts_with(slip));
}

}  // namespace
}  // namespace cnn::test
