#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "cnn/session.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// Takes "all", or selectors for find_device() with commas between them.
std::vector<DeviceInfo> find_devices(std::string_view selectors);

/// Sessions on one or more devices that share each job.
class Team {
 public:
  /// The options' device is as for find_devices().
  explicit Team(const Model& model, SessionOptions options = {});

  /// Each device takes batches as it comes free, unless it would hold the end up. Results are in
  /// input order.
  Results classify(const ImageSource& images);

  /// As Session::run(), on the first device.
  NamedTensors run(const NamedTensors& inputs) { return sessions_.front().run(inputs); }

  [[nodiscard]] std::span<const Session> sessions() const { return sessions_; }

 private:
  void measure_rates(const Shape& shape);

  std::vector<Session> sessions_;
  std::vector<double> rates_;  ///< Images a second, measured once.
};

}  // namespace cnn
#pragma GCC visibility pop
