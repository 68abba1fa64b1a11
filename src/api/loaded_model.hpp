#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "api/demand.hpp"
#include "api/sized_session.hpp"
#include "engine/run/runner.hpp"

namespace cnn {

/// What a call wants planned.
struct Request {
  Purpose purpose;
  std::vector<Dims> dims;
  std::size_t images;

  [[nodiscard]] Workload workload() const;
};

/// A model on a device: one set of weights and kernels, and plans for its latest sizes and batches.
class LoadedModel : public std::enable_shared_from_this<LoadedModel> {
 public:
  /// The calls that its kernels are chosen for.
  struct Aim {
    Model sized;
    Use use;
    bool is_steady = false;  ///< Calls keep coming at just this size, though the model's are open.
    Signature edges;         ///< Any that calls are known to need.
  };
  /// A call's right to run. No plan is made or dropped while one is held.
  struct Turn {
    std::shared_ptr<LoadedModel> loaded;
    std::shared_lock<std::shared_mutex> lock;
    SizedSession* sized;
    Route route;
  };

  /// With a token it is made in the background, and reports no progress.
  LoadedModel(const Device& device, Model model, SessionOptions options, Aim aim,
              const std::stop_token& stop = {});

  /// Makes what the call lacks, once the calls in flight have ended.
  Turn take_turn(const Request& request, const std::function<Signature(SizedSession&)>& signature);
  /// Plans for the request, and returns the model at its size.
  Model model_for(const Request& request);
  auto with_latest(const auto& ask) {
    const std::scoped_lock lock(mutex_);
    return ask(sizes_.empty() ? make(aim_.sized, aim_.use.images) : sizes_.front());
  }
  /// Of the latest call's route, without times.
  std::vector<StepInfo> steps();
  void wait_for_calls() { const std::scoped_lock alone(calls_); }

  /// Whether it has the outputs for that purpose, for which it may not have been made.
  [[nodiscard]] bool serves(Purpose purpose) const;
  [[nodiscard]] const Aim& aim() const { return aim_; }
  /// The size and the batch that it was made for.
  [[nodiscard]] const Workload& home() const { return home_; }
  /// Whether its batch is all that was asked for, so that a larger one may fit.
  [[nodiscard]] bool could_grow() const { return home_.images == aim_.use.images; }
  [[nodiscard]] double set_up_seconds() const { return set_up_seconds_; }
  /// Whether a model made for such calls would have other kernels for much of its work.
  [[nodiscard]] bool would_differ_for(const Workload& workload);
  [[nodiscard]] bool has_constants_for(const Workload& workload);
  [[nodiscard]] Signature edges_in_use();

  [[nodiscard]] std::size_t weight_bytes();
  [[nodiscard]] std::size_t working_bytes();
  [[nodiscard]] Runner& runner() { return runner_; }

 private:
  using Sizes = std::list<SizedSession>;

  [[nodiscard]] bool is_cpu() const { return context_.capabilities().is_cpu(); }
  /// The most that the plan for a request need hold.
  [[nodiscard]] std::size_t images_for(const Request& request) const;
  Sizes::iterator find(const Workload& workload);
  /// The plan for a call, which becomes the latest. The caller holds `mutex_`.
  SizedSession& sized_for(const Request& request);
  SizedSession& make(Model sized, std::size_t images);
  [[nodiscard]] bool is_stale(const SizedSession& sized) const;
  /// Drops old plans, and the memory that only they needed. No call may be running.
  void trim();

  Model model_;
  SessionOptions options_;
  Aim aim_;
  PlanOptions plan_options_;
  Context context_;
  Runner runner_{context_};
  std::shared_ptr<Program> program_ = std::make_shared<Program>(context_);
  Workload home_;
  double set_up_seconds_ = 0;

  std::mutex mutex_;  ///< Over what follows. A call that waits for a plan holds later ones up.
  std::shared_mutex calls_;  ///< Shared by those in flight.
  Sizes sizes_;              ///< The latest first.
  Signature edges_;
  std::size_t turns_ = 0;
};

}  // namespace cnn
