#include "cnn/team.hpp"

#include <algorithm>
#include <future>
#include <sstream>

#include "api/images_in_memory.hpp"
#include "api/session_state.hpp"
#include "cnn/metrics.hpp"

namespace cnn {
namespace {

double measure_rate(Session& session, std::size_t batch, const Shape& shape) {
  const std::vector<std::uint8_t> blank(batch * shape.size());
  const ImagesInMemory<std::uint8_t> images(blank, shape);
  return static_cast<double>(batch) / std::ranges::min(session.time_resident(images, 1, 2));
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
    measure_rates(model.input_shape());
}

void Team::measure_rates(const Shape& shape) {
  std::vector<double> rates;
  for (Session& session : sessions_) {
    const int batch = session.state_->latest().images().network.plan().batch();
    rates.push_back(sessions_.size() > 1 ? measure_rate(session, batch, shape) : 1);
  }
  rates_ = std::move(rates);
}

Results Team::classify(const ImageSource& images) {
  with_device_errors([&] {
    for (Session& session : sessions_) session.state_->sized_for(images).images();
    if (rates_.empty()) measure_rates(images.shape());
  });
  const SizedSession& first = sessions_.front().state_->latest();
  Job job(images, first.model.data(), first.options.progress, first.options.trace, rates_);
  const auto work = [&](int worker) {
    with_device_errors(
        [&] { sessions_[worker].state_->latest().images().pipeline.run(job, worker); });
  };
  std::vector<std::future<void>> others;
  for (int worker = 1; worker < std::ssize(sessions_); ++worker) {
    others.push_back(std::async(std::launch::async, work, worker));
  }
  work(0);
  for (std::future<void>& other : others) other.get();
  Results results = job.finish();
  blank_unread(results, images);
  return results;
}

}  // namespace cnn
