#include "engine/check/edge_oracle.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace cnn {
namespace {

Maps records_of(const Maps& logits, Head head) {
  const std::size_t classes = logits.shape.size();
  Maps records{logits.images, {2 + static_cast<int>(classes), 1, 1}};
  for (int image = 0; image < logits.images; ++image) {
    const auto own = std::span(logits.values).subspan(image * classes, classes);
    const auto best = std::ranges::max_element(own);
    double total = 0;
    for (const double logit : own) total += std::exp(logit - *best);
    double* record = &records.values[image * (2 + classes)];
    record[0] = static_cast<double>(best - own.begin());
    record[1] = 1 / (head == Head::sigmoid ? 1 + std::exp(-*best) : total);
    std::ranges::copy(own, record + 2);
  }
  return records;
}

}  // namespace

Maps expected_of_edge(const EdgeRule& rule, const Maps& input) {
  if (rule.head) return records_of(input, *rule.head);
  if (!rule.pixels) return input;
  const PixelRule& pixels = *rule.pixels;
  return generate(input.images, input.shape, [&](int image, int channel, int y, int x) {
    const int stored = pixels.reversed ? input.shape.channels - 1 - channel : channel;
    return (input.at(image, stored, y, x) - pixels.mean[channel]) / pixels.deviation[channel];
  });
}

}  // namespace cnn
