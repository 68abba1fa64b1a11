#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <shared_mutex>

#include "api/sized_session.hpp"
#include "core/task_queue.hpp"
#include "engine/run/runner.hpp"
#include "engine/run/tensor_call.hpp"

namespace cnn {

struct Session::State {
  /// A call's right to run. No plan is made or dropped while one is held.
  struct Turn {
    std::shared_lock<std::shared_mutex> lock;
    SizedSession* sized;
    Route route;
  };
  /// What a call wants planned.
  struct Request {
    Purpose purpose;
    std::vector<Dims> dims;
    std::size_t images;
  };

  State(Model loaded, SessionOptions chosen);

  [[nodiscard]] Use first_use() const;
  /// The plan for a call, which becomes the latest. The caller holds `mutex`.
  SizedSession& sized_for(const Request& request);
  /// Makes what the call lacks, once the calls in flight have ended.
  Turn take_turn(const Request& request, const std::function<Signature(SizedSession&)>& signature);
  Turn turn_to_classify(const ImageSource& images);
  /// Also makes the call.
  Turn turn_to_run(const NamedTensors& inputs, const RunOptions& wishes,
                   std::optional<TensorCall>& call);
  /// Runs the call on the turn's route, and notes the times of its steps if it is profiling.
  void run(const Turn& turn, Call call);
  NamedTensors run(const NamedTensors& inputs, const RunOptions& wishes);

  /// Calls `ask` with the latest plan. Throws an InputError if an open model has met no size yet.
  auto with_latest(const auto& ask) {
    const std::scoped_lock lock(mutex);
    if (sizes.empty()) model.data().require_sizes();
    // Set-up may have failed after the old plan had gone.
    if (sizes.empty())
      with_device_errors([&] { sizes.emplace_front(context, model, options, first_use()); });
    return ask(sizes.front());
  }

  Model model;
  SessionOptions options;
  Context context;
  Runner runner{context};

  std::mutex mutex;         ///< Over `sizes`. A call that waits for set-up holds later ones up.
  std::shared_mutex calls;  ///< Shared by those in flight.
  std::list<SizedSession> sizes;  ///< The latest first. A model without open sizes has one.
  std::mutex times_mutex;
  std::vector<double> step_seconds;              ///< Of the last call that ended, if profiling.
  TaskQueue submitted{Runner::parts_in_flight};  ///< Last, so that it ends before what it uses.
};

}  // namespace cnn
