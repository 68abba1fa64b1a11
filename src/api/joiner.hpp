#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <variant>
#include <vector>

#include "cnn/run_options.hpp"
#include "engine/run/feeding.hpp"

namespace cnn {

/// Makes batches of the calls that wait for a device, and runs them on threads of its own. Callers
/// who keep coming back are a crowd. If a batch of them all takes little longer than one call, it
/// waits a moment for them to return. Otherwise they go in two halves, one staged while the other
/// computes.
class Joiner {
 public:
  struct Waiting {
    NamedTensors inputs;
    RunOptions options;
    Feeding feeding;
    bool joins = false;
  };
  using Outcome = std::variant<NamedTensors, std::exception_ptr>;
  /// Runs calls of one size, which are that share of the crowd, and returns an outcome for each.
  using Serve = std::function<std::vector<Outcome>(std::span<const Waiting>, double share)>;

  /// Its threads, and callers who wait, stay awake for `patience`.
  Joiner(Serve serve, std::chrono::microseconds patience)
      : serve_(std::move(serve)), patience_(patience) {}
  Joiner(const Joiner&) = delete;
  Joiner& operator=(const Joiner&) = delete;
  /// Ends only once all calls are done.
  ~Joiner();

  /// For a call that could join others: calls `alone` on this thread if the device is free for it.
  /// Otherwise returns nothing, and the call should be added.
  std::optional<NamedTensors> try_alone(const std::function<NamedTensors()>& alone);
  std::future<NamedTensors> add(Waiting call);
  NamedTensors add_and_wait(Waiting call);

 private:
  struct Entry {
    Waiting call;
    std::promise<NamedTensors> result;
  };

  using Clock = std::chrono::steady_clock;

  [[nodiscard]] std::size_t crowd() const {
    return std::max(crowd_, flying_calls_ + waiting_.size());
  }
  /// One slow flight may be chance. Now and then it tries again, whatever it found.
  [[nodiscard]] bool takes_all() const { return dear_flights_ < 3 || landings_ % 128 == 0; }
  [[nodiscard]] std::size_t batch_size() const;
  /// Whether so many calls that join may go now.
  [[nodiscard]] bool may_start(std::size_t calls) const;
  [[nodiscard]] bool may_start() const;
  void wake_or_add_thread();
  void wake_if_needed();
  void await_start(std::unique_lock<std::mutex>& lock);
  std::vector<Entry> take_batch();
  /// A flight that failed has no start, since its time says nothing of the device.
  void land(std::size_t calls, bool were_all, std::optional<Clock::time_point> start);
  void drive();

  Serve serve_;
  std::chrono::microseconds patience_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> waiting_;
  std::size_t flights_ = 0;  ///< Batches of calls that join, and the calls in them.
  std::size_t flying_calls_ = 0;
  std::size_t crowd_ = 0;  ///< The calls that were flying or waiting at the last landing.
  std::size_t landings_ = 1;
  std::size_t dear_flights_ = 0;  ///< Of the whole crowd, in a row.
  Clock::duration fastest_flight_ = std::chrono::hours(1);
  Clock::time_point gathering_ends_;
  std::size_t sleeping_threads_ = 0;
  bool one_is_awake_ = false;  ///< Of the idle threads. It watches `wakings_`.
  std::atomic<int> wakings_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace cnn
