#include "convolution/oracle.hpp"

#include <algorithm>
#include <cmath>

namespace cnn::test {
namespace {

using conv::Problem;

bool is_forward(const Problem& problem) { return problem.direction == conv::Direction::forward; }

Shape shape_written(const Problem& problem) {
  return is_forward(problem) ? conv::output_shape(problem) : problem.input;
}

/// The input pixel under the first tap of the first window.
std::pair<int, int> origin_of(const Problem& problem, const Shape& output) {
  const auto& [size, stride, dilation, padding] = problem.window;
  if (problem.padding_rule != conv::PaddingRule::same) return {-padding.top, -padding.left};
  const int rows = (output.height - 1) * stride.height + (size.height - 1) * dilation.height + 1;
  const int columns = (output.width - 1) * stride.width + (size.width - 1) * dilation.width + 1;
  return {std::min(problem.input.height - rows, 0) / 2,
          std::min(problem.input.width - columns, 0) / 2};
}

double requantised(double sum, const conv::FixedPoint& scaling) {
  const long double scaled =
      std::ldexp(static_cast<long double>(sum) * scaling.multiplier, -scaling.shift);
  return std::clamp(static_cast<double>(std::floor(scaled + 0.5)) + scaling.output_zero, 0.0,
                    255.0);
}

}  // namespace

Sample::Sample(const Problem& wanted, std::mt19937& generator)
    : problem(wanted),
      source{wanted.batch, is_forward(wanted) ? wanted.input : conv::output_shape(wanted)},
      filter{wanted.outputs,
             {wanted.input.channels / wanted.groups, wanted.window.size.height,
              wanted.window.size.width}},
      bias(shape_written(wanted).channels) {
  const bool bytes = wanted.type == conv::Type::uint8;
  std::uniform_int_distribution uniform(bytes ? 0 : -3, bytes ? 255 : 3);
  for (std::vector<double>* values : {&source.values, &filter.values, &bias}) {
    std::ranges::generate(*values, [&] { return uniform(generator); });
  }
}

Maps Sample::expected() const {
  const Shape output = conv::output_shape(problem);
  const std::pair origin = origin_of(problem, output);
  const Window& window = problem.window;
  const conv::FixedPoint& scaling = problem.fixed_point;
  const Maps inputs{problem.batch, problem.input};
  Maps result{problem.batch, shape_written(problem)};

  Maps{problem.batch, {1, output.height, output.width}}.for_each([&](int image, int, int row,
                                                                     int column) {
    filter.for_each([&](int channel, int depth, int tap_y, int tap_x) {
      const int y = origin.first + row * window.stride.height + tap_y * window.dilation.height;
      const int x = origin.second + column * window.stride.width + tap_x * window.dilation.width;
      if (!inputs.contains(y, x)) return;
      const int input =
          channel / (problem.outputs / problem.groups) * filter.shape.channels + depth;
      const double weight = filter.at(channel, depth, tap_y, tap_x) - scaling.filter_zero;
      if (is_forward(problem)) {
        result.values[result.index(image, channel, row, column)] +=
            weight * (source.at(image, input, y, x) - scaling.input_zero);
      } else {
        result.values[result.index(image, input, y, x)] +=
            weight * source.at(image, channel, row, column);
      }
    });
  });
  result.for_each([&](int image, int channel, int y, int x) {
    double& value = result.values[result.index(image, channel, y, x)];
    value += bias[channel];
    if (problem.type == conv::Type::uint8) value = requantised(value, scaling);
    value = std::clamp<double>(value, problem.low, problem.high);
  });
  return result;
}

std::vector<double> laid_out(const Maps& maps, conv::Order order) {
  if (order != conv::Order::nhwc) return maps.values;
  const Shape& shape = maps.shape;
  std::vector<double> values(maps.values.size());
  maps.for_each([&](int image, int channel, int y, int x) {
    values[((image * shape.height + y) * shape.width + x) * shape.channels + channel] =
        maps.at(image, channel, y, x);
  });
  return values;
}

std::vector<double> laid_out(const Maps& filter, conv::FilterOrder order) {
  if (order == conv::FilterOrder::oihw) return filter.values;
  std::vector<double> ohwi = laid_out(filter, conv::Order::nhwc);
  if (order == conv::FilterOrder::ohwi) return ohwi;
  const std::size_t length = filter.shape.size();
  std::vector<double> hwio(ohwi.size());
  for (std::size_t at = 0; at < ohwi.size(); ++at)
    hwio[at % length * filter.images + at / length] = ohwi[at];
  return hwio;
}

}  // namespace cnn::test
