#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "core/parallel.hpp"
#include "engine/run/part.hpp"

namespace cnn {

/// How long threads stay awake from one part or short call to the next. A device that shares the
/// host's cores, or its power, needs those itself.
std::chrono::microseconds patience_for(const Capabilities& device);

/// Takes calls through a device in parts, of which three are in flight at once:
///
///   host threads    stage 1 | stage 2  | stage 3   | collect 1 | collect 2  | collect 3
///   upload queue              upload 1 | upload 2  | upload 3
///   compute queue                        compute 1 | compute 2 | compute 3
///   download queue                                   download 1| download 2 | download 3
///
/// A caller's thread drives its own call, and the parts of several threads' calls take turns.
class Runner {
 public:
  static constexpr std::size_t parts_in_flight = 3;

  explicit Runner(Context& context);

  /// Makes room for the parts of such a call now, so that it need not. No call may be running.
  void reserve(const Call& call);
  /// However it ends, nothing touches the caller's memory afterwards.
  void run(const Call& call);
  /// As Session::time_resident(), for the call's first batch.
  std::vector<double> time_resident(const Call& call, int batches, int samples);

  [[nodiscard]] std::size_t device_bytes();

 private:
  /// A slot, for as long as a part needs it.
  using Lease = std::unique_ptr<Slot, std::function<void(Slot*)>>;

  /// Null if `patient` is false and another call should have it.
  Lease take_slot(bool patient);
  void send(const Call& call, Part& part, bool is_last);
  [[nodiscard]] bool has_several_in_flight();
  /// Leaves no command running.
  void drain() noexcept;

  Context* context_;
  cl::CommandQueue upload_queue_;
  cl::CommandQueue download_queue_;
  Workers workers_;
  /// Over all enqueueing, since kernels hold their arguments, and parts share the working memory.
  std::mutex queues_mutex_;

  std::mutex slots_mutex_;
  std::condition_variable slot_freed_;
  std::array<Slot, parts_in_flight> slots_;
  std::vector<Slot*> free_slots_;
  std::size_t tickets_drawn_ = 0;  ///< Threads that wait for a slot are served in order.
  std::size_t tickets_served_ = 0;
  std::array<std::size_t, parts_in_flight>
      slot_bytes_{};  ///< On the device, when each was last free.
};

}  // namespace cnn
