#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace cnn {

/// Threads that wait for work, for callers that cannot spare the time to start them.
class Workers {
 public:
  using Work = std::function<void(std::size_t)>;

  /// At most one for each core. The caller of run() counts as one.
  explicit Workers(std::size_t most);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// Calls `work` with every index below `count`. Rethrows the first exception.
  void run(std::size_t count, const Work& work);

 private:
  void drain(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable work_ended_;
  const Work* work_ = nullptr;
  std::size_t count_ = 0;
  std::size_t next_ = 0;
  std::size_t running_ = 0;
  std::exception_ptr failure_;
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

/// As Workers::run(), on threads of its own.
inline void parallel_for(std::size_t count, const Workers::Work& work) {
  Workers(count).run(count, work);
}

}  // namespace cnn
