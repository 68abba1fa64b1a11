#include "core/parallel.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <stdexcept>

namespace cnn::test {
namespace {

TEST_CASE("a loop within a loop runs each index once, on the same threads") {
  constexpr std::size_t side = 40;
  std::vector<int> visits(side * side);
  std::set<std::size_t> threads;
  std::mutex mutex;
  parallel_for(side, [&](std::size_t row) {
    parallel_for(side, [&](std::size_t column) {
      ++visits[row * side + column];
      std::this_thread::yield();
      const std::scoped_lock lock(mutex);
      // Unlike its id, this is not given again once a thread has ended.
      thread_local const std::size_t number = threads.size();
      threads.insert(number);
    });
  });
  CHECK(std::ranges::count(visits, 1) == side * side);
  CHECK(threads.size() <= std::thread::hardware_concurrency());
}

TEST_CASE("workers that are dismissed as they fall asleep still end") {
  constexpr int rounds = 2000;
  std::atomic<int> calls = 0;
  for (int round = 0; round < rounds; ++round) parallel_for(2, [&](std::size_t) { ++calls; });
  CHECK(calls == 2 * rounds);
}

TEST_CASE("the first index to fail is reported, and the workers serve on") {
  Workers workers(4);
  const auto failing_from_25 = [](std::size_t tens) {
    parallel_for(10, [&](std::size_t ones) {
      if (tens * 10 + ones >= 25) throw std::runtime_error(std::to_string(tens * 10 + ones));
    });
  };
  for (int round = 0; round < 20; ++round) CHECK_THROWS_WITH(workers.run(9, failing_from_25), "25");
  CHECK_NOTHROW(workers.run(2, failing_from_25));
}

}  // namespace
}  // namespace cnn::test
