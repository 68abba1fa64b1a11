#pragma once

#include <memory>
#include <vector>

#include "core/parallel.hpp"
#include "core/stopwatch.hpp"
#include "engine/run/call.hpp"

namespace cnn {

/// The memory of one part in flight. It grows to the largest that it has served.
class Slot {
 public:
  /// Of one transfer.
  struct Room {
    std::span<std::byte> staging;
    cl::Buffer buffer;
  };

  /// Returns a room for each input, and then for each output. Staging is only for those that have a
  /// `copy`. A buffer is only for those that do not lie where the device can work on them.
  std::vector<Room> rooms_for(const Context& context, const Call& call, int images);
  /// Where the overflow flag is read to.
  [[nodiscard]] cl_int& flag() const;
  [[nodiscard]] std::size_t device_bytes() const;

 private:
  std::unique_ptr<HostBlock> staging_;
  std::vector<std::pair<cl::Buffer, std::size_t>> buffers_;
};

/// Some images of a call, on their way through the device.
class Part {
 public:
  Part(const Context& context, const Call& call, Slot& slot, Batch batch);

  // In this order. The caller keeps other threads from enqueueing during those that enqueue.
  void stage(Workers& workers);
  void enqueue_uploads(const cl::CommandQueue& queue);
  void enqueue_work();
  void enqueue_downloads(const cl::CommandQueue& queue);
  /// Waits for the results, and hands them over. Throws if any of the part's commands failed.
  FinishedPart finish(Workers& workers);

  /// Of all its outputs together.
  [[nodiscard]] std::size_t output_bytes() const;
  /// Enqueues the work once more, without events.
  void repeat_work() const;

 private:
  [[nodiscard]] const Transfer& transfer(std::size_t index) const;
  [[nodiscard]] std::size_t offset_of(std::size_t index) const;
  [[nodiscard]] std::size_t bytes_of(std::size_t index) const;
  [[nodiscard]] std::byte* host_memory(std::size_t index) const;
  /// Calls the `copy` of those transfers in pieces. `before` is told each one's place in staging.
  void copy(Workers& workers, std::size_t first, std::size_t end,
            const std::function<void(const std::byte* last)>& before) const;

  const Context* context_;
  const Call* call_;
  Slot* slot_;
  std::vector<Slot::Room> rooms_;
  std::vector<cl::Buffer> buffers_;  ///< What the work is given, for each input and output.
  FinishedPart record_;
  std::vector<cl::Event> computed_;
  std::vector<const std::byte*> download_ends_;  ///< For each download, if it goes to staging.
  cl::Buffer overflow_flag_;
  Stopwatch in_flight_;
};

}  // namespace cnn
