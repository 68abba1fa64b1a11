#include "engine/run/dispatcher.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <deque>
#include <random>
#include <utility>

namespace cnn::test {
namespace {

/// A device that keeps up to three batches in flight, as a pipeline does.
struct SimulatedWorker {
  double rate = 0;
  int batch = 0;
  std::deque<std::pair<double, int>> in_flight;  ///< When each batch ends, and its images.
  bool stopped = false;
};

/// The time that a job takes. Checks that every image is dealt once, in order.
double simulate(std::size_t images, std::vector<SimulatedWorker> workers) {
  std::vector<double> rates;
  std::ranges::transform(workers, std::back_inserter(rates), &SimulatedWorker::rate);
  Dispatcher dispatcher(images, rates);
  std::size_t dealt = 0;
  double now = 0;
  const auto top_up = [&](int index) {
    SimulatedWorker& worker = workers[index];
    while (!worker.stopped && worker.in_flight.size() < 3) {
      const Batch batch = dispatcher.claim(index, worker.batch);
      worker.stopped = batch.images == 0;
      if (worker.stopped) return;
      REQUIRE(batch.first == std::exchange(dealt, dealt + batch.images));
      const double start = worker.in_flight.empty() ? now : worker.in_flight.back().first;
      worker.in_flight.emplace_back(start + batch.images / worker.rate, batch.images);
    }
  };
  const auto next_end = [](const SimulatedWorker& worker) {
    return worker.in_flight.empty() ? 1e300 : worker.in_flight.front().first;
  };

  for (int index = 0; index < std::ssize(workers); ++index) top_up(index);
  for (auto next = std::ranges::min_element(workers, {}, next_end); !next->in_flight.empty();
       next = std::ranges::min_element(workers, {}, next_end)) {
    const int index = static_cast<int>(next - workers.begin());
    now = next_end(*next);
    dispatcher.complete(index, next->in_flight.front().second, now);
    next->in_flight.pop_front();
    top_up(index);
  }
  CHECK(dealt == images);
  return now;
}

TEST_CASE("a slower device never holds a job up") {
  std::mt19937 generator;
  const auto up_to = [&](int most) { return std::uniform_int_distribution(1, most)(generator); };
  for (int trial = 0; trial < 200; ++trial) {
    const std::size_t images = up_to(5000);
    const SimulatedWorker slow{1000.0 / up_to(60), up_to(800)};
    CHECK(simulate(images, {slow, {1001, up_to(800)}}) <= 1.0001 * images / 1001);
  }
}

TEST_CASE("two equal devices nearly halve a long job") {
  CHECK(simulate(10'000, {{1000, 96}, {1000, 96}}) < 5.2);
}

}  // namespace
}  // namespace cnn::test
