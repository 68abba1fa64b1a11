#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "cnn/convolution.hpp"
#include "reference/maps.hpp"

namespace cnn::test {

/// A problem with small whole numbers for data, which every type holds exactly.
struct Sample {
  Sample(const conv::Problem& wanted, std::mt19937& generator);

  /// By the definition, with none of the library's own geometry but the output's shape.
  [[nodiscard]] Maps expected() const;

  conv::Problem problem;
  Maps source;
  Maps filter;  ///< Its images are the output channels.
  std::vector<double> bias;
};

std::vector<double> laid_out(const Maps& maps, conv::Order order);
std::vector<double> laid_out(const Maps& filter, conv::FilterOrder order);

}  // namespace cnn::test
