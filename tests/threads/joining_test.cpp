// Small enough to run under ThreadSanitizer.

#include <doctest/doctest.h>

#include <latch>

#include "api/joiner.hpp"
#include "cnn/session.hpp"
#include "support/open_networks.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

TEST_CASE("a lone call runs on its own thread, and those that wait meanwhile are joined by size") {
  std::chrono::microseconds patience{};
  SUBCASE("with threads that sleep") { patience = {}; }
  SUBCASE("with threads that stay awake") { patience = std::chrono::milliseconds(2); }
  std::mutex mutex;
  std::vector<std::size_t> batches;
  std::latch device_is_free(1);
  std::vector<std::future<NamedTensors>> results;
  {
    Joiner joiner(
        [&](std::span<const Joiner::Waiting> calls, double /*share*/) {
          device_is_free.wait();
          const std::scoped_lock lock(mutex);
          batches.push_back(calls.size());
          std::vector<Joiner::Outcome> outcomes;
          for (const Joiner::Waiting& call : calls) {
            CHECK(call.feeding.dims == calls.front().feeding.dims);
            outcomes.emplace_back(call.inputs);
          }
          return outcomes;
        },
        patience);
    const auto meanwhile = [&] {
      for (int call = 0; call < 20; ++call)
        results.push_back(
            joiner.add({{{std::to_string(call), {}}}, {}, {1, {{1, call % 2}}}, true}));
      return NamedTensors();
    };
    CHECK(joiner.try_alone(meanwhile).has_value());
    CHECK(!joiner.try_alone(meanwhile).has_value());
    device_is_free.count_down();
  }
  CHECK(batches.size() < 10);
  for (int call = 0; std::future<NamedTensors> & result : results)
    CHECK(result.get().contains(std::to_string(call++)));
}

TEST_CASE("joined calls get their own results, and one caller's bad input fails that call only") {
  Sketch sketch({3, 16, 16});
  const ValueId twice = sketch.combine(Arithmetic::Kind::add, 0, 0);
  sketch.combine(Arithmetic::Kind::max, twice, twice);  // An output is fp32, and the sum a half.
  // The first call holds the device until all the others wait.
  std::latch all_are_waiting(1);
  Session session(Model(open_model(at_any_size(sketch.graph))),
                  {.precision = Precision::fp16,
                   .progress = [&](auto... /*report*/) { all_are_waiting.wait(); }});
  const auto full_of = [](int call, float value) {
    const std::vector shape{1 + call % 3, 3, 5, 7 + call % 2};
    return HostTensor{shape,
                      std::vector(HostTensor::empty(shape, ValueType::float32).size(), value)};
  };
  constexpr int overflowing = 20;
  constexpr int misnamed = 23;
  constexpr int in_halves = 26;
  std::vector<std::future<NamedTensors>> results;
  for (int call = 0; call < 40; ++call) {
    const HostTensor input = full_of(call, call == overflowing ? 60000 : static_cast<float>(call));
    results.push_back(
        session.submit({{"input", call == in_halves ? input.as(ValueType::float16) : input}},
                       {.only = {call == misnamed ? "other" : "output"}}));
  }
  all_are_waiting.count_down();
  for (int call = 0; call < 40; ++call) {
    INFO(call);
    if (call == overflowing) {
      CHECK_REFUSED(results[call].get(),
                    "65,504, the largest fp16 value, for one of images 0 to 2");
    } else if (call == misnamed) {
      CHECK_REFUSED(results[call].get(), "no output 'other'");
    } else {
      CHECK(std::ranges::equal(results[call].get().at("output").bytes(),
                               full_of(call, 2.F * static_cast<float>(call)).bytes()));
    }
  }
}

}  // namespace
}  // namespace cnn::test
