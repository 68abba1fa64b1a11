#include "graph/indexing.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "core/fail.hpp"
#include "graph/check.hpp"
#include "graph/limits.hpp"

namespace cnn {
namespace {

/// Throws an InputError unless `view`, moved by every step along `axes`, stays below `limit`.
void check_reach(View view, std::size_t steps, const std::vector<View::Axis>& axes,
                 std::size_t limit) {
  view.check(steps, limit);
  double low = view.offset;
  double high = view.offset;
  view.axes.insert(view.axes.end(), axes.begin(), axes.end());
  for (const auto [size, stride] : view.axes) {
    if (size < 1) fail("one of its axes has a size of {}", size);
    (stride < 0 ? low : high) += (size - 1.0) * stride;
  }
  if (low < 0 || high >= static_cast<double>(limit))
    fail("its indices reach past the {} values of an input", limit);
}

void check_indexing(const Indexing& places, std::size_t steps, const Shape& indices,
                    std::size_t data) {
  constexpr std::size_t most_axes = 16;
  if (places.axes.empty() || places.axes.size() > most_axes)
    fail("it must index 1 to {} axes", most_axes);
  check_reach(places.start, steps, places.axes, data);
  check_reach(places.indices, steps, {{static_cast<int>(places.axes.size()), places.next_index}},
              indices.size());
}

}  // namespace

Gather Gather::along_channels(const Shape& indices, const Shape& data) {
  const Shape shape = broadcast(indices, {1, data.height, data.width});
  const auto walk = [&](const Shape& own, int channel_stride) {
    return View{{{shape.channels, channel_stride},
                 {shape.height, own.height > 1 ? own.width : 0},
                 {shape.width, own.width > 1 ? 1 : 0}}};
  };
  return {shape,
          {walk(data, 0),
           walk(indices, static_cast<int>(indices.pixels())),
           {{data.channels, static_cast<int>(data.pixels())}}}};
}

Shape output_shape(const Integral& integral, std::span<const Shape> inputs) {
  using enum Integral::Kind;
  const std::size_t usual = integral.kind == select ? 3 : 2;
  require_inputs(inputs, integral.kind == truncate || integral.kind == to_real ? 1 : usual);
  Shape shape = inputs.front();
  for (const Shape& input : inputs) shape = broadcast(shape, input);
  return shape;
}

Shape output_shape(const IntegerLiteral& literal, std::span<const Shape> inputs) {
  require_inputs(inputs, 1);
  if (!literal.values || literal.values->size() != literal.shape.size())
    fail("its values do not fill {}", to_string(literal.shape));
  return literal.shape;
}

Shape output_shape(const Gather& gather, std::span<const Shape> inputs) {
  if (gather.table < 0 || std::cmp_greater(gather.table, limits::tensor_size))
    fail("its table may have up to {} values", limits::tensor_size);
  require_inputs(inputs, gather.table > 0 ? 1 : 2);
  check_shape(gather.shape);
  check_indexing(gather.places, gather.shape.size(), inputs[0],
                 gather.table > 0 ? gather.table : inputs[1].size());
  return gather.shape;
}

Shape output_shape(const Scatter& scatter, std::span<const Shape> inputs) {
  require_inputs(inputs, 3);
  if (scatter.count < 1 || std::cmp_greater(scatter.count, limits::tensor_size))
    fail("it must have 1 to {} updates", limits::tensor_size);
  check_indexing(scatter.places, scatter.count, inputs[0], inputs[1].size());
  scatter.updates.check(scatter.count, inputs[2].size());
  return inputs[1];
}

Shape output_shape(const TopK& top, std::span<const Shape> inputs) {
  require_inputs(inputs, 1);
  if (top.count < 1 || top.count > inputs[0].channels)
    fail("it cannot take {} of {} values", top.count, inputs[0].channels);
  if (std::isnan(top.floor.value_or(0))) fail("its floor is not a number");
  return {top.count, inputs[0].height, inputs[0].width};
}

Shape output_shape(const Suppression& suppression, std::span<const Shape> inputs) {
  require_inputs(inputs, inputs.size() > 2 ? 3 : 2);
  const Shape& boxes = inputs[0];
  if (boxes.width != 4 || boxes.height != inputs[1].height)
    fail("{} are not the boxes for lists of {}", to_string(boxes), to_string(inputs[1]));
  if (inputs.size() > 2 && inputs[2] != Shape{boxes.channels, boxes.height, 1})
    fail("{} are not the classes of {}", to_string(inputs[2]), to_string(boxes));
  if (std::isnan(suppression.overlap) || suppression.overlap < 0 || suppression.overlap > 1)
    fail("its threshold of overlap must be from 0 to 1, not {}", suppression.overlap);
  return {suppression.most, inputs[1].height, inputs[1].width};
}

Shape output_shape(const Scan& scan, std::span<const Shape> inputs) {
  require_inputs(inputs, 1);
  if (scan.join == Join::replace ||
      (scan.join > Join::multiply && scan.span == Scan::Span::exclusive))
    fail("it cannot scan in that way");
  return {scan.span == Scan::Span::whole ? 1 : inputs[0].channels, inputs[0].height,
          inputs[0].width};
}

Shape output_shape(const Locate& /*locate*/, std::span<const Shape> inputs) {
  require_inputs(inputs, 1);
  return inputs[0];
}

Shape output_shape(const PoolPlaces& pool, std::span<const Shape> inputs) {
  require_inputs(inputs, 1);
  const Extent positions = pool.window.positions(inputs[0]);
  return {inputs[0].channels, positions.height, positions.width};
}

Shape output_shape(const Sampling& /*sampling*/, std::span<const Shape> inputs) {
  require_inputs(inputs, 2);
  if (inputs[1].channels % 2 != 0 || inputs[0].channels % (inputs[1].channels / 2) != 0)
    fail("{} are not points for {}", to_string(inputs[1]), to_string(inputs[0]));
  return {inputs[0].channels, inputs[1].height, inputs[1].width};
}

Shape output_shape(const RegionPooling& pooling, std::span<const Shape> inputs) {
  constexpr int most_samples = 256;
  require_inputs(inputs, 3);
  const int regions = inputs[1].channels;
  if (inputs[1] != Shape{regions, 1, 4} || inputs[2] != Shape{regions, 1, 1})
    fail("{} and {} are not regions and their maps", to_string(inputs[1]), to_string(inputs[2]));
  if (pooling.maps < 1 || inputs[0].channels % pooling.maps != 0)
    fail("{} channels are not {} maps", inputs[0].channels, pooling.maps);
  check_shape({1, pooling.bins.height, pooling.bins.width});
  if (pooling.samples < 0 || pooling.samples > most_samples || !std::isfinite(pooling.scale))
    fail("it needs a finite scale, and up to {} samples along a bin", most_samples);
  return {inputs[0].channels / pooling.maps, regions, pooling.bins.area()};
}

}  // namespace cnn
