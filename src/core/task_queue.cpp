#include "core/task_queue.hpp"

namespace cnn {

TaskQueue::~TaskQueue() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
}

void TaskQueue::add(std::packaged_task<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (waiting_.size() >= idle_threads_ && threads_.size() < most_threads_)
    threads_.emplace_back([this] { serve(); });
  waiting_.push_back(std::move(task));
  changed_.notify_one();
}

void TaskQueue::serve() {
  for (;;) {
    std::unique_lock lock(mutex_);
    ++idle_threads_;
    changed_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
    --idle_threads_;
    if (waiting_.empty()) return;
    std::packaged_task<void()> task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace cnn
