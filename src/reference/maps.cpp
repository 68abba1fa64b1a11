#include "reference/maps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cnn {

double relative_error(const Maps& actual, const Maps& expected) {
  constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
  if (actual.images != expected.images || actual.shape != expected.shape) return not_a_number;
  double worst = 0;
  double largest = std::numeric_limits<double>::min();
  for (std::size_t index = 0; index < expected.values.size(); ++index) {
    const double difference = std::abs(actual.values[index] - expected.values[index]);
    if (std::isnan(difference)) return not_a_number;
    worst = std::max(worst, difference);
    largest = std::max(largest, std::abs(expected.values[index]));
  }
  return worst / largest;
}

}  // namespace cnn
