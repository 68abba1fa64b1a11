#include "core/parallel.hpp"

#include <algorithm>
#include <exception>
#include <mutex>
#include <system_error>
#include <utility>

#include "system/process.hpp"

namespace cnn {
namespace {

/// Those whose work this thread is doing.
thread_local Workers* enclosing_workers = nullptr;

/// Returns once `counter` is no longer `seen`. It sleeps only after that long.
void await_change(const std::atomic<int>& counter, int seen, std::chrono::microseconds patience) {
  stay_awake_until([&] { return counter != seen; }, std::chrono::steady_clock::now() + patience);
  counter.wait(seen);
}

}  // namespace

std::size_t usable_cores() { return system::usable_cores(); }

struct Workers::Loop {
  const Work* work;
  std::size_t count;
  std::atomic<std::size_t> next = 0;
  std::atomic<int> helpers = 0;
  std::size_t failed_index = 0;
  std::exception_ptr failure;
};

void Workers::SpinLock::lock() {
  while (taken_.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
}

Workers::Workers(std::size_t wanted, std::chrono::microseconds patience)
    : cores_(usable_cores()), patience_(patience) {
  grow_to(wanted);
}

Workers::~Workers() {
  closing_ = true;
  ++loops_begun_;
  loops_begun_.notify_all();
}

void Workers::grow_to(std::size_t wanted) {
  try {
    while (threads_.size() + 1 < std::min(wanted, cores_))
      threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    cores_ = threads_.size() + 1;  // Those that did start share the work.
  }
}

void Workers::serve() {
  bool has_worked = false;
  for (int seen = loops_begun_; !closing_; seen = loops_begun_) {
    if (help()) {
      has_worked = true;
    } else {
      const bool expects_more = std::exchange(has_worked, false);
      await_change(loops_begun_, seen, expects_more ? patience_ : std::chrono::microseconds());
    }
  }
}

bool Workers::help() {
  std::unique_lock lock(lock_);
  const auto open =
      std::ranges::find_if(open_, [](const Loop* loop) { return loop->next < loop->count; });
  if (open == open_.end()) return false;
  Loop& loop = **open;
  ++loop.helpers;
  lock.unlock();
  drain(loop);
  if (--loop.helpers > 0) return true;
  ++helpers_left_;
  helpers_left_.notify_all();
  return true;
}

void Workers::drain(Loop& loop) {
  Workers* const outer = std::exchange(enclosing_workers, this);
  for (std::size_t index = loop.next++; index < loop.count; index = loop.next++) {
    try {
      (*loop.work)(index);
    } catch (...) {
      loop.next = loop.count;
      const std::scoped_lock lock(lock_);
      if (loop.failure && index > loop.failed_index) continue;
      loop.failure = std::current_exception();
      loop.failed_index = index;
    }
  }
  enclosing_workers = outer;
}

void Workers::run(std::size_t count, const Work& work) {
  const bool nested = enclosing_workers == this;
  Loop loop{&work, count};
  if (count > 1) {
    const std::scoped_lock lock(lock_);
    if (nested) grow_to(threads_.size() + count);
    open_.push_back(&loop);
    ++loops_begun_;
  }
  if (count > 1) loops_begun_.notify_all();
  drain(loop);
  if (count > 1) {
    const std::scoped_lock lock(lock_);
    std::erase(open_, &loop);
  }
  // The outermost caller can help with inner loops, since no other work waits on its stack.
  for (int seen = helpers_left_; loop.helpers > 0; seen = helpers_left_) {
    if (nested || !help()) await_change(helpers_left_, seen, patience_);
  }
  if (loop.failure) std::rethrow_exception(loop.failure);
}

void parallel_for(std::size_t count, const Workers::Work& work) {
  if (enclosing_workers != nullptr) return enclosing_workers->run(count, work);
  Workers(count).run(count, work);
}

}  // namespace cnn
