#include "api/joiner.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "core/parallel.hpp"
#include "engine/run/runner.hpp"

namespace cnn {

Joiner::~Joiner() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  threads_.clear();
}

std::size_t Joiner::batch_size() const { return takes_all() ? crowd() : divide_up(crowd(), 2); }

bool Joiner::may_start(std::size_t calls) const {
  if (flights_ > 0) return flights_ == 1 && !takes_all() && calls >= batch_size();
  return !takes_all() || calls >= crowd_ || Clock::now() >= gathering_ends_;
}

bool Joiner::may_start() const {
  return !waiting_.empty() && (!waiting_.front().call.joins || may_start(waiting_.size()));
}

void Joiner::wake_or_add_thread() {
  ++wakings_;
  if (closing_) return changed_.notify_all();
  if (one_is_awake_) return;
  if (sleeping_threads_ > 0) return changed_.notify_one();
  if (threads_.size() < Runner::parts_in_flight) threads_.emplace_back([this] { drive(); });
}

void Joiner::wake_if_needed() {
  // One must watch the clock, if that is all that the first call waits for.
  if (closing_ || may_start() || (waiting_.size() == 1 && flights_ == 0)) wake_or_add_thread();
}

void Joiner::land(std::size_t calls, bool were_all, std::optional<Clock::time_point> start) {
  // A batch costs little more than a call only while its launches are most of its time.
  constexpr Clock::duration longest_cheap_flight = std::chrono::milliseconds(2);
  constexpr std::size_t most_cheap_calls = 16;
  const Clock::time_point now = Clock::now();
  if (start) {
    const Clock::duration flight = now - *start;
    fastest_flight_ = std::min(fastest_flight_, flight);
    if (were_all && calls > 1) {
      const bool is_cheap =
          calls <= most_cheap_calls && flight < std::min(3 * fastest_flight_, longest_cheap_flight);
      dear_flights_ = is_cheap ? 0 : dear_flights_ + 1;
    }
  }
  if (were_all || !takes_all()) ++landings_;
  // Waiting longer would cost more than a batch of their own for the latecomers.
  gathering_ends_ = now + std::min(fastest_flight_, longest_cheap_flight / 2);
  crowd_ = flying_calls_ + waiting_.size();
  --flights_;
  flying_calls_ -= calls;
  if (closing_ || !waiting_.empty()) wake_or_add_thread();
}

std::optional<NamedTensors> Joiner::try_alone(const std::function<NamedTensors()>& alone) {
  {
    const std::scoped_lock lock(mutex_);
    if (!waiting_.empty() || !may_start(1)) return {};
    ++flights_;
    ++flying_calls_;
  }
  std::optional<Clock::time_point> start = Clock::now();
  const std::shared_ptr<void> landing(nullptr, [&](void* /*nothing*/) {
    const std::scoped_lock lock(mutex_);
    land(1, false, start);
  });
  try {
    return alone();
  } catch (...) {
    start.reset();
    throw;
  }
}

std::future<NamedTensors> Joiner::add(Waiting call) {
  const std::scoped_lock lock(mutex_);
  std::future<NamedTensors> result = waiting_.emplace_back(std::move(call)).result.get_future();
  wake_if_needed();
  return result;
}

NamedTensors Joiner::add_and_wait(Waiting call) {
  std::future<NamedTensors> result = add(std::move(call));
  stay_awake_until(
      [&] { return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready; },
      Clock::now() + patience_);
  return result.get();
}

std::vector<Joiner::Entry> Joiner::take_batch() {
  constexpr std::size_t most_images = 256;
  const std::size_t most_calls = batch_size();
  std::vector<Entry> batch;
  batch.push_back(std::move(waiting_.front()));
  waiting_.pop_front();
  if (!batch.front().call.joins) return batch;
  std::size_t images = batch.front().call.feeding.images;
  // It looks only so far, so that a long queue of mixed sizes costs no more than its length.
  for (std::size_t at = 0;
       at < std::min(waiting_.size(), most_images) && batch.size() < most_calls;) {
    const Waiting& next = waiting_[at].call;
    if (!next.joins || next.feeding.dims != batch.front().call.feeding.dims) {
      ++at;
      continue;
    }
    images += next.feeding.images;
    if (images > most_images) break;
    batch.push_back(std::move(waiting_[at]));
    waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(at));
  }
  ++flights_;
  flying_calls_ += batch.size();
  return batch;
}

void Joiner::await_start(std::unique_lock<std::mutex>& lock) {
  const Clock::time_point bedtime = Clock::now() + patience_;
  while (!may_start() && !(closing_ && waiting_.empty())) {
    const bool is_gathering = !waiting_.empty() && flights_ == 0;
    if (!one_is_awake_ && Clock::now() < bedtime) {
      const Clock::time_point end = is_gathering ? std::min(gathering_ends_, bedtime) : bedtime;
      const int seen = wakings_;
      one_is_awake_ = true;
      lock.unlock();
      if (!stay_awake_until([&] { return wakings_ != seen && lock.try_lock(); }, end)) lock.lock();
      one_is_awake_ = false;
      continue;
    }
    ++sleeping_threads_;
    if (is_gathering) {
      changed_.wait_until(lock, gathering_ends_);
    } else {
      changed_.wait(lock);
    }
    --sleeping_threads_;
  }
}

void Joiner::drive() {
  std::unique_lock lock(mutex_);
  for (;;) {
    await_start(lock);
    if (waiting_.empty()) return;
    const bool are_all = takes_all();
    const auto callers = static_cast<double>(crowd());
    std::vector<Entry> batch = take_batch();
    wake_if_needed();
    lock.unlock();

    const bool joins = batch.front().call.joins;
    std::vector<Waiting> calls;
    calls.reserve(batch.size());
    for (Entry& entry : batch) calls.push_back(std::move(entry.call));
    const Clock::time_point start = Clock::now();
    std::vector<Outcome> outcomes =
        serve_(calls, std::max(static_cast<double>(calls.size()) / callers, 0.5));
    calls.clear();  // Once a caller has its result, nothing here holds its tensors.
    if (joins) {
      const std::scoped_lock relock(mutex_);
      const bool has_run = std::holds_alternative<NamedTensors>(outcomes.front());
      land(batch.size(), are_all, has_run ? std::optional(start) : std::nullopt);
    }
    for (std::size_t index = 0; Outcome & outcome : outcomes) {
      std::promise<NamedTensors> result = std::move(batch[index++].result);
      if (auto* outputs = std::get_if<NamedTensors>(&outcome)) {
        result.set_value(std::move(*outputs));
      } else {
        result.set_exception(std::move(std::get<std::exception_ptr>(outcome)));
      }
    }
    lock.lock();
  }
}

}  // namespace cnn
