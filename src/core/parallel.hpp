#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <thread>
#include <vector>

namespace cnn {

/// taskset or a container may allow fewer than the machine has.
std::size_t usable_cores();

/// Polls `has_come`, which is quicker than being woken. Returns whether it came by `end`.
bool stay_awake_until(const auto& has_come, std::chrono::steady_clock::time_point end) {
  while (!has_come()) {
    if (std::chrono::steady_clock::now() >= end) return false;
    std::this_thread::yield();
  }
  return true;
}

/// Threads that wait for work, for callers that cannot spare the time to start them. A
/// parallel_for() within that work shares the same threads.
///
/// Waking a thread can take as long as copying a megabyte, so none sleeps on its way through a
/// loop.
class Workers {
 public:
  using Work = std::function<void(std::size_t)>;

  /// Starts so many, of which the caller of run() counts as one. A loop within the work may add
  /// more, but there is at most one for each core. After a loop they stay awake for `patience`.
  explicit Workers(std::size_t wanted, std::chrono::microseconds patience = {});
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// Calls `work` with every index below `count`. Rethrows the exception of the lowest index.
  /// Several threads may call it at once.
  void run(std::size_t count, const Work& work);

 private:
  struct Loop;

  /// For a few instructions at a time.
  class SpinLock {
   public:
    void lock();
    void unlock() { taken_.clear(std::memory_order_release); }

   private:
    std::atomic_flag taken_;
  };

  void grow_to(std::size_t wanted);
  void serve();
  /// Works on the oldest loop that has indices left. Returns whether there was one.
  bool help();
  void drain(Loop& loop);

  std::size_t cores_;
  std::chrono::microseconds patience_;
  SpinLock lock_;
  std::vector<Loop*> open_;
  std::atomic<int> loops_begun_ = 0;  ///< These two are only watched for changes.
  std::atomic<int> helpers_left_ = 0;
  std::atomic<bool> closing_ = false;
  std::vector<std::jthread> threads_;
};

/// As Workers::run(), on the workers whose work calls it, or else on threads of its own.
void parallel_for(std::size_t count, const Workers::Work& work);

}  // namespace cnn
