#include "engine/run/dispatcher.hpp"

#include <algorithm>

namespace cnn {

Dispatcher::Dispatcher(std::size_t images, const std::vector<double>& rates)
    : images_(images), leader_(static_cast<int>(std::ranges::max_element(rates) - rates.begin())) {
  // A device this slow would take more from the leader, in host time, than it could add.
  const double useful_rate = 0.03 * rates[leader_];
  for (const double rate : rates) workers_.push_back({rate < useful_rate ? 0 : rate});
}

Batch Dispatcher::claim(int worker, int most) {
  Worker& claimant = workers_[worker];
  auto images = static_cast<double>(std::min<std::size_t>(most, images_ - next_));
  if (worker != leader_) {
    double team_rate = 0;
    auto unfinished = static_cast<double>(images_);
    for (const Worker& member : workers_) {
      team_rate += member.rate;
      unfinished -= static_cast<double>(member.completed);
    }
    // Rates are rough, so it aims to be done well before the others.
    const double share = 0.8 * unfinished * claimant.rate / team_rate;
    images =
        std::clamp(share - static_cast<double>(claimant.claimed - claimant.completed), 0.0, images);
  }
  const Batch batch{next_, static_cast<int>(images)};
  next_ += batch.images;
  claimant.claimed += batch.images;
  return batch;
}

void Dispatcher::complete(int worker, int images, double seconds) {
  Worker& member = workers_[worker];
  member.completed += images;
  member.rate = static_cast<double>(member.completed) / seconds;
}

}  // namespace cnn
