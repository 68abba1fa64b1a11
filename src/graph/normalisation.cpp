#include "graph/normalisation.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace cnn {
namespace {

void set_on_byte_scale(std::vector<float>& channels, std::span<const double> values,
                       const char* what) {
  if (values.empty()) return;
  if (values.size() != 1 && values.size() != channels.size()) {
    fail("expected one {} or {}, found {}", what, channels.size(), values.size());
  }
  for (std::size_t channel = 0; channel < channels.size(); ++channel) {
    channels[channel] = static_cast<float>(255 * values[channel % values.size()]);
  }
}

}  // namespace

void set_normalisation(Normalisation& normalisation, std::span<const double> mean,
                       std::span<const double> deviation) {
  set_on_byte_scale(normalisation.mean, mean, "mean");
  set_on_byte_scale(normalisation.deviation, deviation, "deviation");
  normalisation.assumed &= mean.empty() && deviation.empty();
}

void check_normalisation(const Normalisation& normalisation, std::size_t channels) {
  const auto& [mean, deviation, assumed, floats] = normalisation;
  if (mean.size() != channels || deviation.size() != channels) {
    fail("the input has {} channels, but the normalisation has {} means and {} deviations",
         channels, mean.size(), deviation.size());
  }
  for (std::size_t channel = 0; channel < channels; ++channel) {
    if (!std::isfinite(mean[channel]) || !std::isnormal(deviation[channel])) {
      fail("channel {} cannot be normalised with mean {} and deviation {}", channel, mean[channel],
           deviation[channel]);
    }
  }
}

}  // namespace cnn
