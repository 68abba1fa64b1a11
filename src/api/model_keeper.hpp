#pragma once

#include <limits>
#include <memory>
#include <mutex>
#include <thread>

#include "api/loaded_model.hpp"

namespace cnn {

/// Keeps a session's model loaded for the calls that it gets. The first call of each purpose
/// decides the kernels. If calls of another kind keep coming, it loads the model for those in the
/// background, and that one then takes over.
class ModelKeeper {
 public:
  /// Both must outlast it.
  ModelKeeper(const Model& model, const SessionOptions& options, Device device);

  std::shared_ptr<LoadedModel> for_call(const Request& request);
  /// Throws an InputError if an open model has met no size yet.
  std::shared_ptr<LoadedModel> latest();
  /// Null if there is none.
  std::shared_ptr<LoadedModel> if_loaded();
  /// Once a call has ended.
  void note(const Request& request, double seconds);
  void unload_unless_called();

  [[nodiscard]] const Device& device() const { return device_; }

 private:
  [[nodiscard]] bool must_load_for(const Request& request) const;
  /// Whether kernels for just this call would end it sooner, with their building.
  [[nodiscard]] bool repays_loading(const Request& request) const;
  [[nodiscard]] bool is_worth_following(const Demand::Verdict& verdict) const;
  [[nodiscard]] LoadedModel::Aim aim_at(const Workload& workload, Use use) const;
  void load(const LoadedModel::Aim& aim);
  void load_in_background(const Workload& workload);

  const Model* model_;
  const SessionOptions* options_;
  Device device_;

  std::mutex mutex_;  ///< A call that waits for set-up holds later ones up.
  std::shared_ptr<LoadedModel> loaded_;
  Use called_;
  Demand demand_;
  double seconds_per_value_ = std::numeric_limits<double>::infinity();  ///< The least so far.
  int patience_ = 1;  ///< Doubles with each reloading, so that a mixed load comes to rest.
  bool is_reloading_ = false;
  std::jthread reloader_;  ///< Last, so that it ends before what it uses.
};

}  // namespace cnn
