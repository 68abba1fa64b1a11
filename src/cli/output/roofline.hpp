#pragma once

#include <string>
#include <vector>

// Williams, Waterman and Patterson's plot: no step is faster than its arithmetic or its memory
// allows.
namespace cnn::cli {

struct RooflinePoint {
  std::string name;
  double intensity = 0;  ///< Operations a byte.
  double rate = 0;       ///< Operations a second.
};

struct Roofline {
  double peak = 0;       ///< Operations a second.
  double bandwidth = 0;  ///< Bytes a second.
  std::vector<RooflinePoint> points;
};

/// The points are numbered from 1. It holds none of their names.
std::string roofline_svg(const Roofline& roofline);

}  // namespace cnn::cli
