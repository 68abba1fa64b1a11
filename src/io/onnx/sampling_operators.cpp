// Operators that read maps between their pixels.

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "io/file/text.hpp"
#include "io/onnx/indexing.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

/// The maps of a tensor's first axis, one after another among the channels.
const Frame maps_in_turn{Axes{0, 1}, Axes{2}, Axes{3}};

ValueId place_maps(const Node& node) {
  const Value& maps = node.input(0);
  if (maps.rank() != 4) fail("it takes maps of two dimensions, not {}", text_of(maps.dims));
  return node.builder.place(maps, maps_in_turn);
}

/// Which of `names` an attribute is. The first is its default.
int choice_of(const Node& node, const char* attribute,
              std::initializer_list<std::string_view> names) {
  const std::string name = node.text(attribute, *names.begin());
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) fail("the {} {} is not supported", attribute, excerpt(name));
  return static_cast<int>(found - names.begin());
}

Value read_grid_sample(const Node& node) {
  using enum Sampling::Filter;
  const ValueId maps = place_maps(node);
  const Value& grid = node.input(1);
  Dims dims = node.input(0).dims;
  if (grid.rank() != 4 || grid.dims[0] != dims[0] || grid.dims[3] != 2)
    fail("{} is not a grid for {}", text_of(grid.dims), text_of(dims));
  constexpr std::array filters{linear, linear, nearest, cubic, cubic};
  const Sampling sampling{
      filters.at(choice_of(node, "mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})),
      static_cast<Sampling::Outside>(
          choice_of(node, "padding_mode", {"zeros", "border", "reflection"})),
      node.integer("align_corners", 0) != 0 ? Sampling::Unit::centres : Sampling::Unit::edges};
  const ValueId points = node.builder.place(grid, {Axes{0, 3}, Axes{1}, Axes{2}});
  std::copy_n(grid.dims.begin() + 1, 2, dims.begin() + 2);
  return Builder::lift(node.builder.emit(sampling, {maps, points}), dims, maps_in_turn);
}

Value read_roi_align(const Node& node) {
  Builder& builder = node.builder;
  const ValueId maps = place_maps(node);
  const Value& regions = node.input(1);
  const int count = node.input(2).size();
  if (regions.dims != Dims{count, 4}) fail("{} are not {} regions", text_of(regions.dims), count);
  const bool shifts = node.opset >= 16 && choice_of(node, "coordinate_transformation_mode",
                                                    {"half_pixel", "output_half_pixel"}) == 0;
  const RegionPooling pooling{{node.integer("output_height", 1), node.integer("output_width", 1)},
                              node.input(0).dims[0],
                              node.integer("sampling_ratio", 0),
                              static_cast<float>(node.real("spatial_scale", 1)),
                              shifts,
                              choice_of(node, "mode", {"avg", "max"}) == 1};
  const ValueId output =
      builder.emit(pooling, {maps, builder.place(regions, {Axes{0}, Axes{}, Axes{1}}),
                             as_channels(builder, node.input(2))});
  return Builder::lift(output,
                       {count, node.input(0).dims[1], pooling.bins.height, pooling.bins.width},
                       {Axes{1}, Axes{0}, Axes{2, 3}});
}

Window deformed_window(const Node& node) {
  const Dims& filter = node.constant(1).dims;
  const std::vector<int> strides = node.list("strides").value_or(std::vector(2, 1));
  const std::vector<int> dilations = node.list("dilations").value_or(std::vector(2, 1));
  const std::vector<int> pads = node.list("pads").value_or(std::vector(4, 0));
  if (filter.size() != 4 || strides.size() != 2 || dilations.size() != 2 || pads.size() != 4)
    fail("it takes a window of two dimensions");
  return {{filter[2], filter[3]},
          {strides[0], strides[1]},
          {dilations[0], dilations[1]},
          {pads[0], pads[1], pads[2], pads[3]}};
}

/// Where each tap of each position would lie without an offset, as [x or y][row][column][tap].
Value undeformed_points(const Node& node, const Window& window, Extent positions) {
  const int taps = window.size.area();
  return node.computed({2, positions.height, positions.width, taps}, false, [&](int at) {
    const int tap = at % taps;
    const int position = at / taps % positions.area();
    if (at / taps < positions.area()) {
      return position % positions.width * window.stride.width +
             tap % window.size.width * window.dilation.width - window.padding.left;
    }
    return position / positions.width * window.stride.height +
           tap / window.size.width * window.dilation.height - window.padding.top;
  });
}

/// The taps of a position are sampled into neighbouring columns, which an ordinary convolution
/// sums.
Value read_deformable_convolution(const Node& node) {
  Builder& builder = node.builder;
  const ValueId maps = place_maps(node);
  const Dims& input = node.input(0).dims;
  const Value& filter = node.constant(1);
  const Window window = deformed_window(node);
  const auto [rows, columns] = window.positions({input[1], input[2], input[3]});
  const int taps = window.size.area();
  const int groups = node.integer("group", 1);
  const int shares = node.integer("offset_group", 1);
  if (shares < 1 || input[1] % shares != 0 || 1.0 * filter.dims[1] * groups != input[1] ||
      node.input(2).dims != Dims{input[0], saturated(2.0 * shares * taps), rows, columns})
    fail("its filter {} and its offsets {} do not suit {}", text_of(filter.dims),
         text_of(node.input(2).dims), text_of(input));

  // The offsets have y first.
  const Frame of_points{Axes{0, 1}, Axes{2}, Axes{3, 4}};
  Value points = node.input(2).reshaped({input[0] * shares, taps, 2, rows, columns});
  points = builder.transposed(builder.walked(points, 2, 1, {{2, -1}}), {0, 2, 3, 4, 1});
  points = Builder::lift(builder.place(points, of_points), points.dims, of_points);
  points = combine(node, Arithmetic::Kind::add, points,
                   undeformed_points(node, window, {rows, columns}));
  Value samples = Builder::lift(builder.emit(Sampling{}, {maps, builder.place(points, of_points)}),
                                {input[0], shares, input[1] / shares, rows, columns, taps},
                                {Axes{0, 1, 2}, Axes{3}, Axes{4, 5}});
  if (node.has(4)) {
    const Value mask = node.input(4).reshaped({input[0], shares, 1, taps, rows, columns});
    samples = combine(node, Arithmetic::Kind::multiply, samples,
                      builder.transposed(mask, {0, 1, 2, 4, 5, 3}));
  }

  const int outputs = filter.dims[0];
  const Value bias = node.has(3) ? node.constant(3) : builder.expanded(real_constant(0), {outputs});
  const Convolution convolution{outputs,
                                {{1, taps}, {1, taps}},
                                groups,
                                builder.budget().parameters(filter),
                                builder.budget().parameters(bias.reshaped({outputs}))};
  const ValueId output =
      builder.emit(convolution, {builder.place(samples, {Axes{1, 2}, Axes{0, 3}, Axes{4, 5}})});
  return Builder::lift(output, {input[0], outputs, rows, columns}, {Axes{1}, Axes{0, 2}, Axes{3}});
}

BatchFound if_first_axis(BatchFound place) {
  return place && place->axis == 0 ? place : BatchFound();
}

BatchFound through_grid_sample(const BatchStep& step) {
  return if_first_axis(common_place(step, {0, 1}));
}

BatchFound through_deformed(const BatchStep& step) {
  return if_first_axis(step.single.has(4) ? common_place(step, {0, 2, 4})
                                          : common_place(step, {0, 2}));
}

}  // namespace

Operators sampling_operators() {
  return {{"DeformConv", {folding(one_output(read_deformable_convolution)), through_deformed}},
          {"GridSample", {folding(one_output(read_grid_sample)), through_grid_sample}},
          {"RoiAlign",
           {folding(one_output(read_roi_align)), mixes_images, Typing::as_input, vary_roi_align}}};
}

}  // namespace cnn::importer
