#include "engine/run/part.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "core/arithmetic.hpp"
#include "engine/run/loaded_step.hpp"

namespace cnn {
namespace {

/// Each room starts on a page, since some drivers copy memory that does not. The flag has the
/// first.
constexpr std::size_t room_alignment = 4096;
/// Less is copied sooner than other threads wake.
constexpr std::size_t bytes_worth_threads = 384 << 10;
/// Small, so that a thread that wakes late still finds some, and none ends long after the others.
constexpr std::size_t copied_at_a_time = 64 << 10;
/// A large output comes in downloads of this size, and each is copied while the next arrives.
constexpr std::size_t download_bytes = 2 << 20;

bool works_in_place(const Context& context, const Call& call, const Transfer& transfer,
                    int images) {
  if (transfer.buffer() != nullptr) return std::cmp_equal(images, call.images);
  return !context.capabilities().discrete;
}

const Transfer& transfer_of(const Call& call, std::size_t index) {
  return index < call.inputs.size() ? call.inputs[index] : call.outputs[index - call.inputs.size()];
}

}  // namespace

std::vector<Slot::Room> Slot::rooms_for(const Context& context, const Call& call, int images) {
  std::vector<Room> rooms(call.inputs.size() + call.outputs.size());
  const auto staged_bytes = [&](std::size_t index) {
    const Transfer& transfer = transfer_of(call, index);
    return transfer.copy ? images * transfer.image_bytes : 0;
  };
  std::size_t wanted = room_alignment;
  for (std::size_t index = 0; index < rooms.size(); ++index)
    wanted += round_up(staged_bytes(index), room_alignment);
  if (!staging_ || staging_->bytes().size() < wanted) {
    staging_.reset();
    staging_ = context.memory()->block(wanted);
  }

  buffers_.resize(std::max(buffers_.size(), rooms.size()));
  for (std::size_t index = 0, offset = room_alignment; index < rooms.size(); ++index) {
    rooms[index].staging = staging_->bytes().subspan(offset, staged_bytes(index));
    offset += round_up(staged_bytes(index), room_alignment);
    const Transfer& transfer = transfer_of(call, index);
    if (works_in_place(context, call, transfer, images)) continue;
    if (const std::size_t bytes = images * transfer.image_bytes; buffers_[index].second < bytes) {
      buffers_[index] = {};
      buffers_[index] = {context.allocate(bytes), bytes};
    }
    rooms[index].buffer = buffers_[index].first;
  }
  return rooms;
}

cl_int& Slot::flag() const { return *reinterpret_cast<cl_int*>(staging_->bytes().data()); }

std::size_t Slot::device_bytes() const {
  std::size_t total = 0;
  for (const auto& [buffer, bytes] : buffers_) total += bytes;
  return total;
}

Part::Part(const Context& context, const Call& call, Slot& slot, Batch batch)
    : context_(&context),
      call_(&call),
      slot_(&slot),
      rooms_(slot.rooms_for(context, call, batch.images)),
      record_{batch},
      overflow_flag_(call.work->overflow_flag()) {}

const Transfer& Part::transfer(std::size_t index) const { return transfer_of(*call_, index); }

std::size_t Part::offset_of(std::size_t index) const {
  return record_.batch.first * transfer(index).image_bytes;
}

std::size_t Part::bytes_of(std::size_t index) const {
  return record_.batch.images * transfer(index).image_bytes;
}

std::byte* Part::host_memory(std::size_t index) const {
  const Transfer& own = transfer(index);
  return own.copy ? rooms_[index].staging.data() : own.memory + offset_of(index);
}

std::size_t Part::output_bytes() const {
  std::size_t bytes = 0;
  for (const Transfer& output : call_->outputs) bytes += record_.batch.images * output.image_bytes;
  return bytes;
}

void Part::copy(Workers& workers, std::size_t first, std::size_t end,
                const std::function<void(const std::byte*)>& before) const {
  struct Piece {
    std::size_t index;
    std::size_t offset;
    std::size_t bytes;
  };
  std::vector<Piece> pieces;
  std::size_t total = 0;
  for (std::size_t index = first; index < end; ++index) {
    const std::size_t bytes = rooms_[index].staging.size();
    const std::size_t step = round_up(copied_at_a_time, transfer(index).grain);
    for (std::size_t offset = 0; offset < bytes; offset += step)
      pieces.push_back({index, offset, std::min(step, bytes - offset)});
    total += bytes;
  }
  const auto copy_piece = [&](std::size_t number) {
    const auto [index, offset, bytes] = pieces[number];
    const std::span<std::byte> staged = rooms_[index].staging.subspan(offset, bytes);
    before(&staged.back());
    transfer(index).copy(offset_of(index) + offset, staged);
  };
  if (total > bytes_worth_threads) return workers.run(pieces.size(), copy_piece);
  workers.run(1, [&](std::size_t) {
    for (std::size_t number = 0; number < pieces.size(); ++number) copy_piece(number);
  });
}

void Part::stage(Workers& workers) {
  copy(workers, 0, call_->inputs.size(), [](const std::byte*) {});
  for (std::size_t index = 0; index < rooms_.size(); ++index) {
    cl::Buffer& buffer = buffers_.emplace_back(rooms_[index].buffer);
    if (buffer() == nullptr) buffer = transfer(index).buffer;
    if (buffer() != nullptr) continue;
    const cl_mem_flags access = index < call_->inputs.size() ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    buffer = {context_->handle(), access | CL_MEM_USE_HOST_PTR, bytes_of(index),
              host_memory(index)};
  }
}

void Part::enqueue_uploads(const cl::CommandQueue& queue) {
  in_flight_ = {};
  for (std::size_t index = 0; index < call_->inputs.size(); ++index) {
    const cl::Buffer& room = rooms_[index].buffer;
    if (room() == nullptr) continue;
    cl::Event* event = &record_.uploads.emplace_back();
    if (const cl::Buffer& kept = transfer(index).buffer; kept() != nullptr) {
      queue.enqueueCopyBuffer(kept, room, offset_of(index), 0, bytes_of(index), nullptr, event);
    } else {
      queue.enqueueWriteBuffer(room, CL_FALSE, 0, bytes_of(index), host_memory(index), nullptr,
                               event);
    }
  }
  if (queue == context_->queue() || record_.uploads.empty()) return;
  queue.flush();
  context_->queue().enqueueBarrierWithWaitList(&record_.uploads);
}

void Part::repeat_work() const {
  const std::size_t inputs = call_->inputs.size();
  call_->work->enqueue(std::span(buffers_).first(inputs), std::span(buffers_).subspan(inputs),
                       record_.batch.images, nullptr);
}

void Part::enqueue_work() {
  // A download may succeed after a command before it was aborted, and bring an old part's results.
  const bool watched = context_->profiling() || !context_->capabilities().failures_spread;
  const std::size_t inputs = call_->inputs.size();
  call_->work->enqueue(std::span(buffers_).first(inputs), std::span(buffers_).subspan(inputs),
                       record_.batch.images, watched ? &record_.launches : nullptr);
}

void Part::enqueue_downloads(const cl::CommandQueue& queue) {
  const cl::CommandQueue& compute = context_->queue();
  if (queue != compute) {
    compute.enqueueMarkerWithWaitList(nullptr, &computed_.emplace_back());
    compute.flush();
    queue.enqueueBarrierWithWaitList(&computed_);
  }
  if (overflow_flag_() != nullptr) {
    compute.enqueueReadBuffer(overflow_flag_, CL_FALSE, 0, sizeof(cl_int), &slot_->flag(), nullptr,
                              &computed_.emplace_back());
  }
  for (std::size_t index = call_->inputs.size(); index < rooms_.size(); ++index) {
    const Transfer& output = transfer(index);
    const std::size_t bytes = bytes_of(index);
    if (output.buffer() != nullptr) {
      if (rooms_[index].buffer() == nullptr) continue;
      queue.enqueueCopyBuffer(buffers_[index], output.buffer, 0, offset_of(index), bytes, nullptr,
                              &record_.downloads.emplace_back());
      download_ends_.push_back(nullptr);
      continue;
    }
    // Reading a buffer into the memory that it lies in copies nothing, and makes the host see it.
    const bool in_steps = output.copy && context_->capabilities().discrete;
    const std::size_t step = in_steps ? download_bytes : bytes;
    for (std::size_t offset = 0; offset < bytes; offset += step) {
      std::byte* target = host_memory(index) + offset;
      const std::size_t size = std::min(step, bytes - offset);
      queue.enqueueReadBuffer(buffers_[index], CL_FALSE, offset, size, target, nullptr,
                              &record_.downloads.emplace_back());
      download_ends_.push_back(output.copy ? target + size : nullptr);
    }
  }
  // Kept outputs may have left nothing else to wait for.
  if (computed_.empty() && record_.downloads.empty())
    compute.enqueueMarkerWithWaitList(nullptr, &computed_.emplace_back());
  if (overflow_flag_() != nullptr)
    compute.enqueueFillBuffer(overflow_flag_, no_overflow, 0, sizeof no_overflow);
  compute.flush();
  if (queue != compute) queue.flush();
}

FinishedPart Part::finish(Workers& workers) {
  std::vector<cl::Event> commands = computed_;
  std::ranges::copy(record_.uploads, std::back_inserter(commands));
  for (const auto& step : record_.launches) std::ranges::copy(step, std::back_inserter(commands));
  if (computed_.empty()) commands.push_back(record_.downloads.front());
  cl::Event::waitForEvents(commands);
  if (overflow_flag_() != nullptr && slot_->flag() != no_overflow)
    call_->work->fail_for_overflow(slot_->flag(), record_.batch);

  // One thread at a time waits in the driver. The others would wake too late if they slept.
  std::mutex mutex;
  std::atomic<std::size_t> arrived = 0;
  const auto await = [&](std::size_t downloads) {
    while (arrived < downloads) {
      const std::unique_lock lock(mutex, std::try_to_lock);
      if (!lock) std::this_thread::yield();
      if (!lock || arrived >= downloads) continue;
      record_.downloads[arrived].wait();
      ++arrived;
    }
  };
  copy(workers, call_->inputs.size(), rooms_.size(), [&](const std::byte* last) {
    const auto bringing = std::ranges::find_if(
        download_ends_, [&](const std::byte* end) { return end != nullptr && end > last; });
    await(bringing - download_ends_.begin() + 1);
  });
  await(record_.downloads.size());
  record_.seconds_in_flight = in_flight_.seconds();
  return std::move(record_);
}

}  // namespace cnn
