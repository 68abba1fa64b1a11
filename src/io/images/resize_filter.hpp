#pragma once

#include <cstdint>
#include <optional>

#include "cnn/preparation.hpp"
#include "io/images/byte_rows.hpp"

namespace cnn {

/// One axis of a resize, of which only a part may be wanted.
struct AxisResize {
  int from = 1;
  std::int64_t to = 1;
  std::int64_t first = 0;  ///< The first wanted, among `to`.
  int count = 1;
  bool mirrored = false;    ///< The source is stored from its far end.
  bool antialiased = true;  ///< Otherwise the filter does not widen as it shrinks, as in OpenCV.
};

/// Without an interpolation, the filters are those of a plain stretch, as stretched() has them.
RowSums sums_for(const AxisResize& axis, std::optional<Interpolation> interpolation);

}  // namespace cnn
