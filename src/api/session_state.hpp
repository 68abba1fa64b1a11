#pragma once

#include <mutex>

#include "api/joiner.hpp"
#include "api/model_keeper.hpp"
#include "engine/run/tensor_call.hpp"

namespace cnn {

class Detector;

struct Session::State {
  using Turn = LoadedModel::Turn;

  State(Model loaded, SessionOptions chosen);

  [[nodiscard]] Request request_for(const ImageSource& images) const;
  Turn turn_to_classify(const ImageSource& images);
  /// Also makes the call.
  Turn turn_to_run(const NamedTensors& inputs, const RunOptions& wishes, const Feeding& feeding,
                   std::optional<TensorCall>& call);
  /// Runs the call on the turn's route, and notes the times of its steps if it is profiling.
  void run(const Turn& turn, Call call);
  NamedTensors run(const NamedTensors& inputs, const RunOptions& wishes);
  std::future<NamedTensors> submit(NamedTensors inputs, RunOptions wishes);

  NamedTensors run_alone(const NamedTensors& inputs, const RunOptions& wishes,
                         const Feeding& feeding);
  /// Settles the first of the `open` calls, and all others whose tensors lie as its do.
  void run_together(std::span<const Joiner::Waiting> calls, double share,
                    std::vector<std::size_t>& open, std::vector<Joiner::Outcome>& outcomes);
  std::vector<Joiner::Outcome> serve(std::span<const Joiner::Waiting> calls, double share);

  /// Calls `ask` with the latest plan. Throws an InputError if an open model has met no size yet.
  auto with_latest(const auto& ask) {
    return with_device_errors([&] { return keeper.latest()->with_latest(ask); });
  }

  Model model;
  SessionOptions options;
  ModelKeeper keeper;
  std::shared_ptr<DeviceMemory> memory;

  std::mutex detector_mutex;
  std::shared_ptr<Detector> detector;  ///< Of the latest detect(). It has a session of its own.
  std::mutex times_mutex;
  std::vector<double> step_seconds;          ///< Of the last call that ended, if profiling.
  std::vector<StepInfo> steps_of_all_sizes;  ///< If that was a classify() of mixed sizes.
  Joiner joiner;                             ///< Last, so that it ends before what it uses.
};

}  // namespace cnn
