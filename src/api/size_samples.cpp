#include "api/size_samples.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/arithmetic.hpp"
#include "io/model/scores.hpp"

namespace cnn {
namespace {

/// `dims` with each open axis but a picture's channels changed.
std::vector<Dims> with_sides(const Graph& open, std::vector<Dims> dims,
                             const std::function<int(int)>& change) {
  for (std::size_t port = 0; const GraphInput& input : open.inputs) {
    const std::size_t channels = input.channels_last ? 3 : 1;
    for (std::size_t axis = 0; axis < input.dims.size(); ++axis) {
      if (input.dims[axis] == 0 && (input.dims.size() != 4 || axis != channels))
        dims[port][axis] = change(dims[port][axis]);
    }
    ++port;
  }
  return dims;
}

}  // namespace

std::vector<ModelData> sample_sizes(const ModelData& open, const std::vector<Dims>& first,
                                    std::size_t images) {
  std::vector<ModelData> samples;
  const auto add = [&](const std::vector<Dims>& dims) {
    try {
      samples.push_back(with_dims(open, dims));
      return true;
    } catch (const InputError&) {
      return false;
    }
  };
  constexpr int usual_side = 512;  // A whole batch's pixels are a square of at least this.
  constexpr int largest_stride = 64;
  const int least = static_cast<int>(usual_side / std::sqrt(std::max<std::size_t>(images, 1)));
  int longest = 1;
  const std::vector<Dims> even = with_sides(open.graph, first, [&](int side) {
    longest = std::max(longest, side);
    return round_up(std::clamp(side, least, 2 * usual_side), largest_stride);
  });
  if (add(even)) {
    add(with_sides(open.graph, even, [](int side) { return side - 1; }));
    if (longest > 2 * largest_stride)
      add(with_sides(open.graph, even, [](int /*side*/) { return largest_stride; }));
  } else if (longest < least) {
    add(with_sides(open.graph, first, [&](int side) { return side * divide_up(least, longest); }));
  }
  return samples;
}

}  // namespace cnn
