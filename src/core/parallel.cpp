#include "core/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace cnn {
namespace {

/// Those whose work this thread is doing.
thread_local Workers* enclosing_workers = nullptr;

}  // namespace

std::size_t usable_cores() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return std::thread::hardware_concurrency();
  return CPU_COUNT(&allowed);
}

Workers::Workers(std::size_t wanted) : cores_(usable_cores()) { grow_to(wanted); }

Workers::~Workers() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  work_arrived_.notify_all();
}

void Workers::grow_to(std::size_t wanted) {
  const auto serve = [this] {
    std::unique_lock lock(mutex_);
    while (!closing_) {
      while (!open_.empty()) step(*open_.front(), lock);
      work_arrived_.wait(lock, [this] { return closing_ || !open_.empty(); });
    }
  };
  try {
    while (threads_.size() + 1 < std::min(wanted, cores_)) threads_.emplace_back(serve);
  } catch (const std::system_error&) {
    cores_ = threads_.size() + 1;  // Those that did start share the work.
  }
}

void Workers::step(Loop& loop, std::unique_lock<std::mutex>& lock) {
  const std::size_t index = loop.next++;
  if (loop.next == loop.count) std::erase(open_, &loop);
  ++loop.running;
  lock.unlock();
  Workers* const outer = std::exchange(enclosing_workers, this);
  std::exception_ptr thrown;
  try {
    (*loop.work)(index);
  } catch (...) {
    thrown = std::current_exception();
  }
  enclosing_workers = outer;
  lock.lock();
  if (thrown && (!loop.failure || index < loop.failed_index)) {
    loop.failure = std::move(thrown);
    loop.failed_index = index;
    loop.next = loop.count;
    std::erase(open_, &loop);
  }
  if (--loop.running == 0 && loop.next == loop.count) loop_ended_.notify_all();
}

void Workers::run(std::size_t count, const Work& work) {
  if (count == 0) return;
  const bool nested = enclosing_workers == this;
  Loop loop{&work, count};
  std::unique_lock lock(mutex_);
  if (nested) grow_to(threads_.size() + count);
  open_.push_back(&loop);
  if (count > 1) work_arrived_.notify_all();
  while (loop.next < loop.count) step(loop, lock);
  // The outermost caller can help with inner loops, since no other work waits on its stack.
  while (!nested && loop.running > 0 && !open_.empty()) step(*open_.front(), lock);
  loop_ended_.wait(lock, [&] { return loop.running == 0; });
  if (loop.failure) std::rethrow_exception(loop.failure);
}

void parallel_for(std::size_t count, const Workers::Work& work) {
  if (enclosing_workers != nullptr) return enclosing_workers->run(count, work);
  Workers(count).run(count, work);
}

}  // namespace cnn
