#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace cnn {

/// Does tasks in the background, starting them in order. It ends only once all are done.
class TaskQueue {
 public:
  /// Threads are started as they are needed.
  explicit TaskQueue(std::size_t most_threads) : most_threads_(most_threads) {}
  TaskQueue(const TaskQueue&) = delete;
  TaskQueue& operator=(const TaskQueue&) = delete;
  ~TaskQueue();

  template <class Work>
  auto submit(Work work) {
    std::packaged_task<decltype(work())()> task(std::move(work));
    auto future = task.get_future();
    add(std::packaged_task<void()>(std::move(task)));
    return future;
  }

 private:
  void add(std::packaged_task<void()> task);
  void serve();

  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void()>> waiting_;
  std::size_t idle_threads_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace cnn
