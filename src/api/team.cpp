#include "cnn/team.hpp"

#include <algorithm>
#include <sstream>

#include "graph/limits.hpp"

namespace cnn {
namespace {

double measure_rate(Session& session, const Shape& shape, std::size_t images) {
  const std::uint8_t black = 0;
  const auto blank = [&](std::size_t count) {
    return images_in(
        HostTensor::view({static_cast<int>(count), shape.channels, shape.height, shape.width},
                         ValueType::uint8, &black, {0, 0, 0, 0}));
  };
  // An open model has a batch only once it has met a job.
  session.time_resident(*blank(std::min<std::size_t>(images, limits::batch)), 1, 0);
  const int batch = session.batch();
  return batch / std::ranges::min(session.time_resident(*blank(batch), 1, 2));
}

}  // namespace

std::vector<DeviceInfo> find_devices(std::string_view selectors) {
  if (selectors == "all") {
    std::vector<DeviceInfo> all = list_devices();
    std::erase_if(all, [](const DeviceInfo& device) { return device.precisions.empty(); });
    return all.empty() ? std::vector{find_device()} : all;
  }
  std::vector<DeviceInfo> found;
  std::istringstream list{std::string(selectors)};
  for (std::string selector; std::getline(list >> std::ws, selector, ',');) {
    const DeviceInfo device = find_device(selector);
    if (std::ranges::count(found, device.index, &DeviceInfo::index) == 0) found.push_back(device);
  }
  return found.empty() ? std::vector{find_device()} : found;
}

Team::Team(const Model& model, SessionOptions options) {
  for (const DeviceInfo& device : find_devices(options.device)) {
    options.device = std::to_string(device.index);
    sessions_.emplace_back(model, options);
  }
  if (options.purpose == Purpose::classify && !model.has_open_sizes())
    rates_for(model.input_shape(), 1);
}

std::vector<double> Team::rates_for(const Shape& shape, std::size_t images) {
  const std::scoped_lock lock(*rates_mutex_);
  if (!rates_.empty()) return rates_;
  std::vector<double> rates;
  rates.reserve(sessions_.size());
  for (Session& session : sessions_)
    rates.push_back(sessions_.size() > 1 ? measure_rate(session, shape, images) : 1);
  return rates_ = rates;
}

Results Team::classify(const ImageSource& images) {
  if (images.size() == 0) return sessions_.front().classify(images);
  return Session::classify_on(sessions_, images, rates_for(images.shape(), images.size()));
}

}  // namespace cnn
