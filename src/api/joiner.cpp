#include "api/joiner.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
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

std::size_t Joiner::half_of_crowd() const {
  return divide_up(std::max(crowd_, flying_calls_ + waiting_.size()), 2);
}

bool Joiner::may_start() const {
  if (waiting_.empty()) return false;
  return !waiting_.front().call.joins || flights_ == 0 ||
         (flights_ == 1 && waiting_.size() >= half_of_crowd());
}

void Joiner::wake_or_add_thread() {
  if (closing_) return changed_.notify_all();
  if (!may_start()) return;
  if (idle_threads_ > 0) return changed_.notify_one();
  if (threads_.size() < Runner::parts_in_flight) threads_.emplace_back([this] { drive(); });
}

void Joiner::land(std::size_t calls) {
  crowd_ = flying_calls_ + waiting_.size();
  --flights_;
  flying_calls_ -= calls;
  wake_or_add_thread();
}

std::optional<NamedTensors> Joiner::try_alone(const std::function<NamedTensors()>& alone) {
  {
    const std::scoped_lock lock(mutex_);
    if (!waiting_.empty() || flights_ > 1 || (flights_ == 1 && half_of_crowd() > 1)) return {};
    ++flights_;
    ++flying_calls_;
  }
  const std::shared_ptr<void> landing(nullptr, [this](void* /*nothing*/) {
    const std::scoped_lock lock(mutex_);
    land(1);
  });
  return alone();
}

std::future<NamedTensors> Joiner::add(Waiting call) {
  const std::scoped_lock lock(mutex_);
  std::future<NamedTensors> result = waiting_.emplace_back(std::move(call)).result.get_future();
  wake_or_add_thread();
  return result;
}

std::vector<Joiner::Entry> Joiner::take_batch() {
  constexpr std::size_t most_images = 256;
  const std::size_t most_calls = half_of_crowd();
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

void Joiner::drive() {
  std::unique_lock lock(mutex_);
  for (;;) {
    ++idle_threads_;
    changed_.wait(lock, [&] { return may_start() || (closing_ && waiting_.empty()); });
    --idle_threads_;
    if (waiting_.empty()) return;
    std::vector<Entry> batch = take_batch();
    wake_or_add_thread();
    lock.unlock();

    const bool joins = batch.front().call.joins;
    std::vector<Waiting> calls;
    calls.reserve(batch.size());
    for (Entry& entry : batch) calls.push_back(std::move(entry.call));
    std::vector<Outcome> outcomes = serve_(calls);
    calls.clear();  // Once a caller has its result, nothing here holds its tensors.
    if (joins) {
      const std::scoped_lock relock(mutex_);
      land(batch.size());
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
