#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace cnn {

/// taskset or a container may allow fewer than the machine has.
std::size_t usable_cores();

/// Threads that wait for work, for callers that cannot spare the time to start them. A
/// parallel_for() within that work shares the same threads.
class Workers {
 public:
  using Work = std::function<void(std::size_t)>;

  /// Starts so many, of which the caller of run() counts as one. A loop within the work may add
  /// more, but there is at most one for each core.
  explicit Workers(std::size_t wanted);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// Calls `work` with every index below `count`. Rethrows the exception of the lowest index.
  void run(std::size_t count, const Work& work);

 private:
  struct Loop {
    const Work* work;
    std::size_t count;
    std::size_t next = 0;
    std::size_t running = 0;
    std::size_t failed_index = 0;
    std::exception_ptr failure;
  };

  void grow_to(std::size_t wanted);
  /// Does the loop's next index, with the lock released meanwhile.
  void step(Loop& loop, std::unique_lock<std::mutex>& lock);

  std::size_t cores_;
  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable loop_ended_;
  std::vector<Loop*> open_;  ///< Those with indices left, the oldest first.
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

/// As Workers::run(), on the workers whose work calls it, or else on threads of its own.
void parallel_for(std::size_t count, const Workers::Work& work);

}  // namespace cnn
