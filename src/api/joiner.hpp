#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <span>
#include <thread>
#include <variant>
#include <vector>

#include "cnn/run_options.hpp"
#include "engine/run/feeding.hpp"

namespace cnn {

/// Makes batches of the calls that wait for a device, and runs them on threads of its own. It never
/// leaves the device idle to collect more. Callers who keep coming back end up in two halves, of
/// which one is staged while the other computes.
class Joiner {
 public:
  struct Waiting {
    NamedTensors inputs;
    RunOptions options;
    Feeding feeding;
    bool joins = false;
  };
  using Outcome = std::variant<NamedTensors, std::exception_ptr>;
  /// Runs calls of one size, and returns an outcome for each.
  using Serve = std::function<std::vector<Outcome>(std::span<const Waiting>)>;

  explicit Joiner(Serve serve) : serve_(std::move(serve)) {}
  Joiner(const Joiner&) = delete;
  Joiner& operator=(const Joiner&) = delete;
  /// Ends only once all calls are done.
  ~Joiner();

  /// For a call that could join others: calls `alone` on this thread if the device is free for it.
  /// Otherwise returns nothing, and the call should be added.
  std::optional<NamedTensors> try_alone(const std::function<NamedTensors()>& alone);
  std::future<NamedTensors> add(Waiting call);

 private:
  struct Entry {
    Waiting call;
    std::promise<NamedTensors> result;
  };

  /// Of all the callers that were lately seen at once.
  [[nodiscard]] std::size_t half_of_crowd() const;
  [[nodiscard]] bool may_start() const;
  void wake_or_add_thread();
  std::vector<Entry> take_batch();
  void land(std::size_t calls);
  void drive();

  Serve serve_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> waiting_;
  std::size_t flights_ = 0;  ///< Batches of calls that join, and the calls in them.
  std::size_t flying_calls_ = 0;
  std::size_t crowd_ = 0;
  std::size_t idle_threads_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace cnn
