#include "api/convolution_graph.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "graph/check.hpp"
#include "graph/limits.hpp"
#include "graph/transposed.hpp"
#include "ops/conv/fixed_point_convolution.hpp"

namespace cnn::conv {
namespace {

constexpr const char* layer_name = "convolution";

Window window_of(const Problem& problem) {
  Window window = problem.window;
  if (problem.padding_rule != PaddingRule::given && window.padding != Padding{}) {
    fail("the window has a padding of its own, so the padding rule must be `given`");
  }
  if (problem.padding_rule == PaddingRule::same)
    window.padding = window.same_padding(problem.input);
  return window;
}

void check_fixed_point(const Problem& problem) {
  if (problem.direction != Direction::forward) fail("the input gradient needs fp32 or fp16");
  const FixedPoint& scaling = problem.fixed_point;
  if (scaling.multiplier < 1 || scaling.shift < 0 || scaling.shift > 61) {
    fail("the multiplier must be positive and the shift 0 to 61, not {} and {}", scaling.multiplier,
         scaling.shift);
  }
  const int products = problem.input.channels / problem.groups * problem.window.size.area();
  if (products > FixedPointConvolution::longest_sum) {
    fail("an output sums {} products, and uint8 allows {}", products,
         FixedPointConvolution::longest_sum);
  }
}

/// A kernel that covers its whole input is a matrix product with the image, however that lies.
bool is_one_product(const Problem& problem) {
  const Window window = window_of(problem);
  return problem.direction == Direction::forward && problem.source_order != Order::any &&
         problem.groups == 1 && window.padding == Padding{} &&
         window.size == Extent{problem.input.height, problem.input.width};
}

/// A walk through the caller's filter as OIHW, or else as OHWI.
View filter_walk(const Problem& problem, bool channels_last) {
  const int outputs = problem.outputs;
  const int inputs = problem.input.channels / problem.groups;
  const int taps = problem.window.size.area();
  View walk{{{outputs, inputs * taps}, {inputs, taps}, {taps, 1}}};
  if (problem.filter_order == FilterOrder::ohwi) {
    walk = {{{outputs, inputs * taps}, {inputs, 1}, {taps, inputs}}};
  } else if (problem.filter_order == FilterOrder::hwio) {
    walk = {{{outputs, 1}, {inputs, outputs}, {taps, inputs * outputs}}};
  }
  if (channels_last) std::swap(walk.axes[1], walk.axes[2]);
  return walk.simplified();
}

}  // namespace

Shape output_shape(const Problem& problem) {
  if (problem.batch < 1 || problem.batch > limits::batch) {
    fail("a batch holds 1 to {} images, not {}", limits::batch, problem.batch);
  }
  check_shape(problem.input);
  Graph graph = Graph::taking(problem.input);
  graph.append({layer_name,
                Convolution{problem.outputs, window_of(problem), problem.groups},
                {},
                Range{problem.low, problem.high}});
  if (problem.type == Type::uint8) check_fixed_point(problem);
  return graph.layers.back().shape;
}

std::size_t filter_size(const Problem& problem) {
  const std::size_t outputs = output_shape(problem).channels;
  return outputs * (problem.input.channels / problem.groups) * problem.window.size.area();
}

Shape result_shape(const Problem& problem) {
  const Shape output = output_shape(problem);
  return problem.direction == Direction::forward ? output : problem.input;
}

Graph graph_of(const Problem& problem, const std::function<float(std::size_t)>& weight_at,
               std::vector<float> bias) {
  std::vector<float> weights(filter_size(problem));
  const bool flat = is_one_product(problem);
  const View walk = filter_walk(problem, flat && problem.source_order == Order::nhwc);
  for (int index = 0; index < std::ssize(weights); ++index) {
    weights[index] = weight_at(walk.index_at(index));
    if (std::isfinite(weights[index])) continue;
    fail("filter value {} is {}", walk.index_at(index), weights[index]);
  }

  Graph graph =
      Graph::taking(flat ? Shape{static_cast<int>(problem.input.size()), 1, 1} : problem.input);
  const Convolution forward{problem.outputs, flat ? Window{} : window_of(problem), problem.groups,
                            share(std::move(weights)), share(std::move(bias))};
  if (problem.direction == Direction::forward) {
    graph.append({layer_name, forward});
  } else {
    graph = Graph::taking(output_shape(problem));
    append_transposed(
        graph, layer_name, 0,
        {problem.input, forward.window, forward.groups, forward.weights, forward.bias});
  }
  graph.layers.front().clamp = {problem.low, problem.high};
  graph.output_last();
  if (problem.type == Type::uint8) {
    // Ranges whose scales are 1, so that the caller's bytes are the quantised values.
    const auto zero = static_cast<float>(problem.fixed_point.input_zero);
    graph.calibrated(0) = Range{-zero, 255 - zero};
    graph.calibrated(graph.last()) = Range{0, 255};
  }
  return graph;
}

}  // namespace cnn::conv
