#include "api/demand.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace cnn {

double Workload::values() const {
  double each = 0;
  for (const Dims& input : dims)
    each += std::reduce(input.begin(), input.end(), 1.0, std::multiplies());
  return each * static_cast<double>(images);
}

std::optional<Demand::Verdict> Demand::note(const Workload& workload, double seconds,
                                            double spell_seconds) {
  seconds_[workload] += seconds;
  total_seconds_ += seconds;
  if (total_seconds_ < spell_seconds) return {};

  std::vector<std::pair<Workload, double>> spent(seconds_.begin(), seconds_.end());
  seconds_.clear();
  const double half = std::exchange(total_seconds_, 0) / 2;
  std::ranges::sort(spent, {}, [](const auto& each) { return each.first.values(); });
  auto median = spent.begin();
  for (double before = median->second; before < half && median + 1 != spent.end();)
    before += (++median)->second;

  const auto& [usual, its_seconds] = *median;
  const bool is_similar =
      usual.values() <= 2 * latest_.usual.values() && latest_.usual.values() <= 2 * usual.values();
  const int steady_before = usual == latest_.usual ? latest_.steady_spells : 0;
  return latest_ = {usual, is_similar ? latest_.similar_spells + 1 : 1,
                    its_seconds > half ? steady_before + 1 : 0};
}

}  // namespace cnn
