#pragma once

#include <cstddef>

#include "cnn/tensor.hpp"

namespace cnn {

/// What becomes of a value that the new type does not hold. Floats are always rounded to nearest.
enum class Misfit {
  refuse,  ///< A fraction for whole numbers, or a finite value past the largest half.
  round,   ///< The first is rounded, and the second becomes infinite.
};

enum class Stores {
  cached,
  streamed,  ///< Past the cache, which spares reading the target first. For what no core reads
             ///< soon.
};

/// Thrown for the value at `index`, if it is refused or lies outside the range of whole numbers.
struct MisfitValue {
  std::size_t index;
  double value;
};

/// Neither side need be aligned.
void convert(ValueType from_type, const std::byte* from, ValueType to_type, std::byte* to,
             std::size_t count, Misfit misfit, Stores stores);

}  // namespace cnn
