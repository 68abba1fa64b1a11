#pragma once

#include "kernels/harness.hpp"
#include "support/graphs.hpp"

// Layers of transformers, as cases for the harness.
namespace cnn::test {

inline Parameters noise_parameters(int count, float size = 1) {
  std::vector<float> values;
  for (const double value : noise_maps({count, 1, 1}, 1).values)
    values.push_back(size * static_cast<float>(value));
  return share(std::move(values));
}

inline Case normalising(const Shape& shape) {
  return {shape,
          {.operation = LayerNorm{1e-6F, noise_parameters(shape.channels, 2),
                                  noise_parameters(shape.channels)}}};
}

struct AttentionSizes {
  Extent tokens;
  int window = 0;  ///< The side of square windows, each with a bias. 0 for the whole map.
  int heads = 1;
  int depth = 16;
  int value_depth = depth;
};

/// Self-attention on one map that holds all the queries, then the keys, then the values.
inline Case attending(const AttentionSizes& sizes) {
  const auto [height, width] = sizes.tokens;
  const Extent window = sizes.window > 0 ? Extent{sizes.window, sizes.window} : sizes.tokens;
  const int pixels = sizes.tokens.area();
  const auto starts = [&](int first_channel, int depth) {
    return View{{{height / window.height, window.height * width},
                 {width / window.width, window.width},
                 {sizes.heads, depth * pixels},
                 {window.height, width},
                 {window.width, 1}},
                first_channel * pixels}
        .simplified();
  };
  const int asking = sizes.heads * sizes.depth;
  const int answering = sizes.heads * sizes.value_depth;
  Attention attention{
      .heads = pixels / window.area() * sizes.heads,
      .queries = window.area(),
      .keys = window.area(),
      .depth = sizes.depth,
      .value_depth = sizes.value_depth,
      .starts = {starts(0, sizes.depth), starts(asking, sizes.depth),
                 starts(2 * asking, sizes.value_depth), starts(0, sizes.value_depth)},
      .shape = {answering, height, width},
      .scale = 0.7F,
      .biased = sizes.window > 0};
  if (attention.biased)
    attention.bias = noise_parameters(attention.heads * window.area() * window.area(), 3);
  return {{2 * asking + answering, height, width}, {.operation = attention, .inputs = {0, 0, 0}}};
}

/// Biased attention whose first query sees no key, so that its softmax is NaN.
inline Case guarded(Case tried) {
  auto& attention = std::get<Attention>(tried.layer.operation);
  std::vector<float> bias = *attention.bias;
  std::fill_n(bias.begin(), attention.keys, -std::numeric_limits<float>::infinity());
  attention.bias = share(std::move(bias));
  attention.clears_nan = true;
  return tried;
}

/// Attention on a map, whose bias has a term for each key's row and one for its column.
inline Graph attention_with_terms(Extent tokens, int depth) {
  constexpr int heads = 2;
  const Case plain = attending({.tokens = tokens, .heads = heads, .depth = depth});
  const int pixels = tokens.area();
  Sketch sketch(plain.input);
  const ValueId by_row = sketch.convolve({.outputs = heads * tokens.height}, {}, 0);
  const ValueId by_column = sketch.convolve({.outputs = tokens.width}, {}, 0);
  auto attention = std::get<Attention>(plain.layer.operation);
  attention.terms = {{{{{heads, tokens.height * pixels}, {pixels, 1}}},
                      {{{tokens.height, 1}, {tokens.width, 0}}},
                      3},
                     {{{{heads, 0}, {pixels, 1}}}, {{{tokens.height, 0}, {tokens.width, 1}}}, -2}};
  sketch.add(attention, {0, 0, 0, by_row, by_column});
  return sketch.graph;
}

/// Two alike blocks of a transformer with two heads, and then a softmax.
inline Graph transformer_blocks(Extent tokens, int depth) {
  const int channels = 2 * depth;
  const Operation norm = normalising({channels}).layer.operation;
  Sketch sketch({channels, tokens.height, tokens.width});
  for (int block = 0; block < 2; ++block) {
    const ValueId input = sketch.graph.last();
    sketch.add(norm);
    const ValueId all = sketch.convolve({.outputs = 3 * channels});
    sketch.add(attending({.tokens = tokens, .heads = 2, .depth = depth}).layer.operation,
               {all, all, all});
    sketch.combine(Arithmetic::Kind::add, input, sketch.convolve({.outputs = channels}));
  }
  sketch.add(norm);
  sketch.add(Softmax{});
  return sketch.graph;
}

}  // namespace cnn::test
