#include "api/session_state.hpp"
#include "cnn/detector.hpp"

namespace cnn {
namespace {

/// `State` is private to Session.
std::shared_ptr<Detector> detector_with(auto& state, const DetectOptions& options) {
  const std::scoped_lock lock(state.detector_mutex);
  if (!state.detector || state.detector->stated_options() != options) {
    // Either sets the device up only at its first call, by when the other has gone.
    state.detector = std::make_shared<Detector>(state.model, options, state.options);
    state.keeper.unload_unless_called();
  }
  return state.detector;
}

}  // namespace

Detections Session::detect(const std::vector<std::filesystem::path>& pictures,
                           const DetectOptions& options) {
  return detector_with(*state_, options)->detect(pictures);
}

Detections Session::detect(std::span<const HostTensor> pictures, const DetectOptions& options) {
  return detector_with(*state_, options)->detect(pictures);
}

}  // namespace cnn
