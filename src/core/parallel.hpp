#pragma once

#include <cstddef>
#include <functional>

namespace cnn {

/// Calls `work` with every index below `count`, on all cores. Rethrows the first exception.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace cnn
