#include "graph/transposed.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "graph/bounds.hpp"
#include "graph/check.hpp"
#include "graph/limits.hpp"
#include "graph/memo.hpp"

namespace cnn {
namespace {

int divide_down(int value, int divisor) {
  return value >= 0 ? value / divisor : -divide_up(-value, divisor);
}

/// One axis. Tap `k` carries input `i` to output `i * stride + k * dilation - padding`, which is
/// place `phase(k)` in stride number `i + shift(k)`.
struct TransposedAxis {
  int taps;
  int stride;
  int dilation;
  int padding;
  int inputs;
  int outputs;

  [[nodiscard]] int shift(int tap) const { return divide_down(tap * dilation - padding, stride); }
  [[nodiscard]] int phase(int tap) const { return tap * dilation - padding - shift(tap) * stride; }

  // The ordinary convolution, whose padding cannot be negative: it makes extra outputs instead.
  [[nodiscard]] int spacing() const { return stride == 1 ? dilation : 1; }
  [[nodiscard]] int kernel() const { return (shift(taps - 1) - shift(0)) / spacing() + 1; }
  [[nodiscard]] int tap_of(int tap) const { return (shift(taps - 1) - shift(tap)) / spacing(); }
  [[nodiscard]] int before() const { return std::max(shift(taps - 1), 0); }
  [[nodiscard]] int after() const {
    return std::max(divide_up(outputs, stride) - shift(0) - inputs, 0);
  }
  [[nodiscard]] int extra_outputs_before() const { return (before() - shift(taps - 1)) * stride; }

  /// Puts the inputs a stride apart, with zeros between them and around them.
  Resample::Axis spread(std::vector<float>& weights) const {
    const int reach = (taps - 1) * dilation;
    Resample::Axis axis;
    for (int at = padding - reach; at < padding + outputs; ++at) {
      axis.starts.push_back(std::clamp(at / stride, 0, inputs - 1));
      weights.push_back(at == axis.starts.back() * stride ? 1 : 0);
    }
    return axis;
  }
};

/// The slow way, which has no weights of 0 to multiply an infinity by.
ValueId append_over_zeros(Graph& graph, const std::string& name, ValueId input,
                          const TransposedConvolution& transposed, const TransposedAxis& rows,
                          const TransposedAxis& columns) {
  std::vector<float> kept;
  Resample spreading{rows.spread(kept), columns.spread(kept)};
  spreading.weights = share(std::move(kept));
  graph.append({name + "/spread", spreading, {input}});

  const int group_inputs = graph.shape_of(input).channels / transposed.groups;
  const int group_outputs = transposed.output.channels / transposed.groups;
  const int taps = rows.taps * columns.taps;
  const auto flipped = [&] {
    std::vector<float> weights(transposed.weights->size());
    for (int at = 0; at < std::ssize(weights); ++at) {
      const int from = at / taps / group_outputs;
      const int to = from / group_inputs * group_outputs + at / taps % group_outputs;
      weights[(to * group_inputs + from % group_inputs) * taps + taps - 1 - at % taps] =
          (*transposed.weights)[at];
    }
    return weights;
  };
  const Parameters weights = remembered(
      graph.memo,
      Memo::Key("flipped").of(transposed.weights).with(group_inputs, group_outputs, taps), flipped);
  const Window window{.size = transposed.window.size, .dilation = transposed.window.dilation};
  return graph.append({name, Convolution{transposed.output.channels, window, transposed.groups,
                                         weights, transposed.bias}});
}

std::vector<float> weights_in_phases(const TransposedConvolution& transposed, int inputs,
                                     const TransposedAxis& rows, const TransposedAxis& columns) {
  const int phases = rows.stride * columns.stride;
  const int group_inputs = inputs / transposed.groups;
  const int group_outputs = transposed.output.channels / transposed.groups;
  const Extent kernel{rows.kernel(), columns.kernel()};
  std::vector<float> weights(std::size_t{1} * transposed.output.channels * phases * group_inputs *
                             kernel.area());
  auto weight = transposed.weights->begin();
  for (int input = 0; input < inputs; ++input) {
    for (int member = 0; member < group_outputs; ++member) {
      const int output = input / group_inputs * group_outputs + member;
      for (int y = 0; y < rows.taps; ++y) {
        for (int x = 0; x < columns.taps; ++x) {
          const int channel = output * phases + rows.phase(y) * columns.stride + columns.phase(x);
          const int tap = rows.tap_of(y) * kernel.width + columns.tap_of(x);
          weights[(channel * group_inputs + input % group_inputs) * kernel.area() + tap] =
              *weight++;
        }
      }
    }
  }
  return weights;
}

/// Gives the graph's last layer its parameters.
void split_into_phases(Graph& graph, const TransposedConvolution& transposed, int inputs,
                       const TransposedAxis& rows, const TransposedAxis& columns) {
  auto& convolution = std::get<Convolution>(graph.layers.back().operation);
  const auto& [size, stride, dilation, padding] = transposed.window;
  Memo::Key key("weights in phases");
  key.of(transposed.weights)
      .with(inputs, transposed.groups, size, stride, dilation, padding.top, padding.left);
  convolution.weights = remembered(
      graph.memo, key, [&] { return weights_in_phases(transposed, inputs, rows, columns); });
  const int phases = stride.area();
  convolution.bias =
      remembered(graph.memo, Memo::Key("bias in phases").of(transposed.bias).with(phases), [&] {
        std::vector<float> bias;
        for (const float value : *transposed.bias) bias.insert(bias.end(), phases, value);
        return bias;
      });
}

void check_geometry(const TransposedConvolution& transposed) {
  check_shape(transposed.output);
  Window unpadded = transposed.window;
  unpadded.padding = {};
  const Extent span = unpadded.span();
  const Padding& padding = transposed.window.padding;
  if (std::max({span.height, span.width, std::abs(padding.top), std::abs(padding.left)}) >
          limits::side ||
      1.0 * transposed.output.channels * unpadded.stride.area() > limits::tensor_size) {
    fail("its dilated kernel, padding or stride is past the limit");
  }
}

}  // namespace

ValueId append_transposed(Graph& graph, const std::string& name, ValueId input,
                          const TransposedConvolution& transposed) {
  check_geometry(transposed);
  const auto& [size, stride, dilation, padding] = transposed.window;
  const Shape from = graph.shape_of(input);
  const Shape& to = transposed.output;
  const TransposedAxis rows{size.height, stride.height, dilation.height,
                            padding.top, from.height,   to.height};
  const TransposedAxis columns{size.width,   stride.width, dilation.width,
                               padding.left, from.width,   to.width};

  const bool fills_taps =
      rows.kernel() * stride.height == rows.taps && columns.kernel() * stride.width == columns.taps;
  if (!fills_taps && may_be_infinite(graph)[input])
    return append_over_zeros(graph, name, input, transposed, rows, columns);

  const Window window{.size = {rows.kernel(), columns.kernel()},
                      .dilation = {rows.spacing(), columns.spacing()},
                      .padding = {rows.before(), columns.before(), rows.after(), columns.after()}};
  graph.append(
      {name, Convolution{to.channels * stride.area(), window, transposed.groups}, {input}});
  split_into_phases(graph, transposed, from.channels, rows, columns);

  const Shape packed = graph.layers.back().shape;
  const int pixels = packed.height * packed.width;
  const Shape upsampled{to.channels, packed.height * stride.height, packed.width * stride.width};
  if (stride.area() > 1) {
    const View view{{{to.channels, stride.area() * pixels},
                     {packed.height, packed.width},
                     {stride.height, stride.width * pixels},
                     {packed.width, 1},
                     {stride.width, pixels}}};
    graph.append({name + "/depth_to_space", Rearrange{upsampled, view.simplified()}});
  }
  if (upsampled != to) {
    const View view{{{to.channels, upsampled.height * upsampled.width},
                     {to.height, upsampled.width},
                     {to.width, 1}},
                    rows.extra_outputs_before() * upsampled.width + columns.extra_outputs_before()};
    graph.append({name + "/crop", Rearrange{to, view.simplified()}});
  }
  return graph.last();
}

}  // namespace cnn
