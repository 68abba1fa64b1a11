#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "cnn/session.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// Takes "all", or selectors for find_device() with commas between them.
std::vector<DeviceInfo> find_devices(std::string_view selectors);

/// Sessions on one or more devices that share each job. Threads may share it.
class Team {
 public:
  /// The options' device is as for find_devices().
  explicit Team(const Model& model, SessionOptions options = {});

  /// Each device takes batches as it comes free, unless it would hold the end up. Results are in
  /// input order.
  Results classify(const ImageSource& images);

  /// As Session::run(), on the first device.
  NamedTensors run(const NamedTensors& inputs, const RunOptions& options = {}) {
    return sessions_.front().run(inputs, options);
  }

  [[nodiscard]] std::span<Session> sessions() { return sessions_; }
  [[nodiscard]] std::span<const Session> sessions() const { return sessions_; }

 private:
  /// Images a second, measured once.
  std::vector<double> rates_for(const Shape& shape, std::size_t images);

  std::vector<Session> sessions_;
  std::unique_ptr<std::mutex> rates_mutex_ = std::make_unique<std::mutex>();
  std::vector<double> rates_;
};

}  // namespace cnn
#pragma GCC visibility pop
