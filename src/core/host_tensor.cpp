#include "core/host_tensor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/fail.hpp"

namespace cnn {

std::string_view to_string(ValueType type) {
  constexpr std::array names{"float32", "float16", "float64", "int8",
                             "uint8",   "int32",   "int64",   "bool"};
  return names.at(static_cast<std::size_t>(type));
}

void check_values_fill_shape(const HostTensor& tensor) {
  double count = 1;  // So that no shape can overflow into agreement.
  for (const int size : tensor.shape) count *= size;
  if (count != static_cast<double>(tensor.values.size()) ||
      std::ranges::any_of(tensor.shape, [](int size) { return size < 0; })) {
    fail("it is [{}], but has {} values", fmt::join(tensor.shape, ", "), tensor.values.size());
  }
}

}  // namespace cnn
