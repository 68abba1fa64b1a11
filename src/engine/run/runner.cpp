#include "engine/run/runner.hpp"

#include <deque>
#include <numeric>

#include "core/fail.hpp"
#include "engine/run/loaded_step.hpp"
#include "engine/run/part_sizes.hpp"

namespace cnn {
namespace {

/// Less comes back sooner than a second queue learns that it may start.
constexpr std::size_t bytes_worth_a_queue = 512 << 10;

/// More than 16 would only queue for the memory bus. Those that decode pictures get more.
std::size_t workers_for(const Capabilities& device) {
  const std::size_t cores = usable_cores();
  const std::size_t for_the_driver = device.discrete && cores > 4 ? 1 : 0;
  return std::min<std::size_t>(cores - for_the_driver, 16);
}

void enqueue_clearing(const cl::CommandQueue& queue, const cl::Buffer& flag) noexcept {
  if (flag() == nullptr) return;
  clEnqueueFillBuffer(queue(), flag(), &no_overflow, sizeof no_overflow, 0, sizeof no_overflow, 0,
                      nullptr, nullptr);
}

}  // namespace

std::chrono::microseconds patience_for(const Capabilities& device) {
  return std::chrono::microseconds(device.discrete ? 2000 : 0);
}

Runner::Runner(Context& context)
    : context_(&context),
      upload_queue_(context.make_queue()),
      download_queue_(context.make_queue()),
      workers_(workers_for(context.capabilities()), patience_for(context.capabilities())) {
  for (Slot& slot : slots_) free_slots_.push_back(&slot);
}

Runner::Lease Runner::take_slot(bool patient) {
  std::unique_lock lock(slots_mutex_);
  if (!patient && (free_slots_.empty() || tickets_drawn_ != tickets_served_)) return nullptr;
  const std::size_t ticket = tickets_drawn_++;
  slot_freed_.wait(lock, [&] { return ticket == tickets_served_ && !free_slots_.empty(); });
  if (++tickets_served_ != tickets_drawn_) slot_freed_.notify_all();
  Slot* taken = free_slots_.back();
  free_slots_.pop_back();
  return {taken, [this](Slot* slot) {
            const std::scoped_lock relock(slots_mutex_);
            slot_bytes_.at(slot - slots_.data()) = slot->device_bytes();
            free_slots_.push_back(slot);
            slot_freed_.notify_all();
          }};
}

bool Runner::has_several_in_flight() {
  const std::scoped_lock lock(slots_mutex_);
  return free_slots_.size() + 1 < slots_.size();
}

std::size_t Runner::device_bytes() {
  const std::scoped_lock lock(slots_mutex_);
  return std::reduce(slot_bytes_.begin(), slot_bytes_.end());
}

void Runner::reserve(const Call& call) {
  PartSizes sizes(call, context_->capabilities().discrete);
  const auto images = static_cast<int>(std::min<std::size_t>(call.images, call.batch));
  std::vector<Lease> taken;
  for (std::size_t dealt = 0; dealt < call.images && taken.size() < slots_.size();
       dealt += sizes.next()) {
    taken.push_back(take_slot(true));
    for (const auto& [staging, buffer] : taken.back()->rooms_for(*context_, call, images)) {
      // Drivers place a buffer at its first use.
      if (buffer() != nullptr) context_->queue().enqueueFillBuffer(buffer, cl_uchar{0}, 0, 1);
    }
  }
  context_->queue().finish();
  while (!taken.empty()) taken.pop_back();
}

void Runner::send(const Call& call, Part& part, bool is_last) {
  // With nothing to overlap with, one queue is the quickest.
  const bool others = has_several_in_flight();
  const bool apart = (others || !is_last) && part.output_bytes() > bytes_worth_a_queue &&
                     context_->capabilities().discrete;
  const cl::CommandQueue& compute = context_->queue();
  const std::scoped_lock lock(queues_mutex_);
  try {
    part.enqueue_uploads(others ? upload_queue_ : compute);
    part.enqueue_work();
    part.enqueue_downloads(apart ? download_queue_ : compute);
  } catch (...) {
    enqueue_clearing(compute, call.work->overflow_flag());  // The next part may be another's.
    throw;
  }
}

void Runner::run(const Call& call) {
  PartSizes sizes(call, context_->capabilities().discrete);
  std::size_t dealt = 0;
  const auto claim = [&]() -> Batch {
    if (call.claim) return call.claim(sizes.next());
    const auto images = static_cast<int>(std::min<std::size_t>(sizes.next(), call.images - dealt));
    return {std::exchange(dealt, dealt + images), images};
  };
  std::deque<std::pair<Lease, Part>> flying;
  const auto finish_oldest = [&] {
    const FinishedPart finished = flying.front().second.finish(workers_);
    flying.pop_front();
    if (call.on_part) call.on_part(finished);
  };
  try {
    for (bool more = call.images > 0; more;) {
      Lease slot = take_slot(/*patient=*/flying.empty());
      if (!slot) {
        finish_oldest();
        continue;
      }
      const Batch batch = claim();
      if (batch.images == 0) break;
      more = batch.first + batch.images < call.images;
      Part staged(*context_, call, *slot, batch);
      staged.stage(workers_);
      send(call, flying.emplace_back(std::move(slot), std::move(staged)).second, !more);
    }
    while (!flying.empty()) finish_oldest();
  } catch (...) {
    drain();
    throw;
  }
}

void Runner::drain() noexcept {
  const std::scoped_lock lock(queues_mutex_);
  for (const cl::CommandQueue* queue :
       {&std::as_const(upload_queue_), &context_->queue(), &std::as_const(download_queue_)}) {
    // Memory is about to be handed back, so one refusal is not taken for an answer.
    if (clFinish((*queue)()) != CL_SUCCESS) clFinish((*queue)());
  }
}

std::vector<double> Runner::time_resident(const Call& call, int batches, int samples) {
  if (call.images == 0 || batches < 1) fail("there is nothing to time");
  const Lease slot = take_slot(true);
  const cl::CommandQueue& queue = context_->queue();
  Part part(*context_, call, *slot,
            {0, static_cast<int>(std::min<std::size_t>(call.images, call.batch))});
  part.stage(workers_);
  std::vector<double> seconds;
  try {
    const std::scoped_lock lock(queues_mutex_);
    part.enqueue_uploads(queue);
    queue.finish();
    while (std::ssize(seconds) < samples) {
      const Stopwatch stopwatch;
      for (int batch = 0; batch < batches; ++batch) part.repeat_work();
      queue.finish();
      seconds.push_back(stopwatch.seconds() / batches);
    }
    enqueue_clearing(queue, call.work->overflow_flag());
  } catch (...) {
    drain();
    throw;
  }
  return seconds;
}

}  // namespace cnn
