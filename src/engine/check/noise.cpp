#include "engine/check/noise.hpp"

#include <algorithm>
#include <cmath>

#include "core/overloaded.hpp"

namespace cnn {
namespace {

struct Spread {
  double low = -1;
  double high = 1;
  double step = 0;  ///< Unless it is 0, every value is a multiple of it.
};

constexpr Spread large_integers{-0x1p30, 0x1p30, 1};
constexpr Spread small_integers{-100, 100, 1};

Spread usual_spread(const Tensor& tensor) {
  if (tensor.element == Element::i32) return large_integers;
  if (tensor.element != Element::u8) return {};
  return {tensor.quantisation.dequantise(0), tensor.quantisation.dequantise(255)};
}

Spread spread_of_indices(const Indexing& places) {
  const int shortest = std::ranges::min(places.axes, {}, &View::Axis::size).size;
  return {-1.0 * shortest, shortest - 1.0, 1};
}

Spread spread_for(const Integral& integral, const Tensor& tensor, std::size_t input) {
  using enum Integral::Kind;
  const Integral::Kind kind = integral.kind;
  if (kind == truncate) return {-100, 100, 0.25};
  if (kind == same) return {7, 7, 1};
  if (kind == raise) return input == 0 ? Spread{1, 8, 1} : Spread{-1, 9, 1};
  if (kind >= quotient && kind <= modulo && input == 1) return {1, 100, 1};
  if (kind == equal || (kind == select && input == 0)) return {0, 1, 1};
  const bool stays_small =
      kind == place || (integral.checked && (kind == multiply || kind == to_real));
  return stays_small || tensor.element != Element::i32 ? small_integers
                                                       : Spread{-0x1p29, 0x1p29, 1};
}

Spread spread_for_join(Join join, const Tensor& tensor, bool of_integers) {
  if (join == Join::multiply) return of_integers ? Spread{1, 1, 1} : Spread{0.99, 1.01};
  if (!of_integers) return usual_spread(tensor);
  return join == Join::add || tensor.element != Element::i32 ? Spread{-2, 3, 1} : large_integers;
}

Spread spread_for(const Task& task, std::size_t input) {
  const Tensor& tensor = task.inputs[input];
  const Shape& first = task.input().shape;
  const bool of_integers = task.output.element == Element::i32;
  const Spread usual = usual_spread(tensor);
  const double side = std::min(first.height, first.width);
  const Overloaded by_operation{
      [&](const Integral& integral) { return spread_for(integral, tensor, input); },
      [&](const Gather& gather) { return input == 0 ? spread_of_indices(gather.places) : usual; },
      [&](const Scatter& scatter) {
        return input == 0 ? spread_of_indices(scatter.places)
                          : spread_for_join(scatter.join, tensor, of_integers);
      },
      [&](const Scan& scan) { return spread_for_join(scan.join, tensor, of_integers); },
      [&](const Locate& /*locate*/) {
        return Spread{0, 1, 1};
      },
      [&](const Suppression& /*suppression*/) {
        if (input == 0) return Spread{0, 1, 1.0 / 32};
        return Spread{0, input == 1 ? 2.0 * first.channels - 1 : 2, 1};
      },
      [&](const Sampling& sampling) {
        if (input == 0) return usual;
        return sampling.unit == Sampling::Unit::pixels ? Spread{-2, side + 1, 1.0 / 8}
                                                       : Spread{-1.5, 1.5, 1.0 / 64};
      },
      [&](const RegionPooling& pooling) {
        if (input == 2) return Spread{0, pooling.maps - 1.0, 1};
        const double reach = (side - 1) / std::max(std::abs(pooling.scale), 0x1p-8F);
        return input == 0 ? usual : Spread{0, std::floor(reach), 1};
      },
      [&](const auto& /*other*/) { return usual; }};
  return task.members.empty() ? std::visit(by_operation, task.layer.operation) : usual;
}

/// A copy between integers and reals is for the numbers that both hold.
Spread spread_for_copy(const Tensor& from, const Tensor& to) {
  const bool converts = (from.element == Element::i32) != (to.element == Element::i32);
  return converts ? Spread{0, 255, 1} : usual_spread(from);
}

}  // namespace

Maps noise_for(const Plan& plan, const Step& step, std::size_t input, int images,
               std::mt19937& generator) {
  const Tensor& tensor = plan.tensors[step.inputs[input]];
  const auto [low, high, unit] = step.task ? spread_for(*step.task, input)
                                           : spread_for_copy(tensor, plan.tensors[step.output]);
  std::uniform_real_distribution<double> uniform(low, high + unit);
  Maps maps{images, tensor.shape};
  for (double& value : maps.values)
    value = unit > 0 ? std::min(std::floor(uniform(generator) / unit) * unit, high)
                     : uniform(generator);
  if (!step.task || step.task->operation<Locate>() == nullptr) return maps;
  // It takes running counts.
  maps.for_each([&](int image, int channel, int y, int x) {
    const double before = channel > 0 ? maps.at(image, channel - 1, y, x) : 0;
    maps.values[maps.index(image, channel, y, x)] += before;
  });
  return maps;
}

}  // namespace cnn
