#include "core/parallel.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

namespace cnn {

Workers::Workers(std::size_t most) {
  const auto serve = [this] {
    std::unique_lock lock(mutex_);
    while (!closing_) {
      drain(lock);
      work_arrived_.wait(lock, [this] { return closing_ || next_ < count_; });
    }
  };
  const auto threads = std::min<std::size_t>(most, std::thread::hardware_concurrency());
  try {
    while (threads_.size() + 1 < threads) threads_.emplace_back(serve);
  } catch (const std::system_error&) {
    return;  // Those that did start share the work.
  }
}

Workers::~Workers() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  work_arrived_.notify_all();
}

void Workers::drain(std::unique_lock<std::mutex>& lock) {
  while (next_ < count_) {
    const std::size_t index = next_++;
    ++running_;
    lock.unlock();
    std::exception_ptr thrown;
    try {
      (*work_)(index);
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    if (thrown && !failure_) failure_ = std::move(thrown);
    if (failure_) next_ = count_;
    if (--running_ == 0) work_ended_.notify_one();
  }
}

void Workers::run(std::size_t count, const Work& work) {
  std::unique_lock lock(mutex_);
  work_ = &work;
  count_ = count;
  next_ = 0;
  if (count > 1) work_arrived_.notify_all();
  drain(lock);
  work_ended_.wait(lock, [this] { return running_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace cnn
