#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.hpp"

namespace cnn {

/// The rows or the columns of a map. A line is one row, or one column.
enum class MapAxis { rows, columns };

constexpr MapAxis other_than(MapAxis axis) {
  return axis == MapAxis::rows ? MapAxis::columns : MapAxis::rows;
}

/// Takes a Shape or an Extent.
constexpr auto& along(MapAxis axis, auto&& sizes) {
  return axis == MapAxis::rows ? sizes.height : sizes.width;
}

/// One of the things that a line of a layer's output is made from.
struct LineTerm {
  static constexpr int no_line = -1;  ///< Padding, or a constant.

  int input = 0;  ///< Among the layer's.
  int line = no_line;
  float weight = 1;      ///< In a resampling.
  std::size_t mark = 0;  ///< A hash of whatever else tells it from another line's term.
};

/// Whether two weights of a resampling differ by no more than float32 rounds positions near `line`.
bool are_same_weights(float one, float other, int line);

/// Which lines of its inputs each line of a layer's output reads.
struct LayerReach {
  /// The output as a map. That is the layer's own shape, unless it holds a map flattened.
  Shape shape;
  /// What it does, if it cannot be shown to read only nearby lines. It then has no terms.
  std::string obstacle;
  /// Away from the borders, it repeats itself after so many lines of its output and of its input.
  int output_step = 1;
  int input_step = 1;
  std::size_t mark = 0;  ///< A hash of all that it does alike for every line.
  std::function<void(int line, std::vector<LineTerm>& terms)> add_terms;
};

/// `inputs` are the shapes that their own reaches give. The result refers to `layer`.
LayerReach reach_of(const Graph& graph, const Layer& layer, std::span<const Shape> inputs,
                    MapAxis axis);

}  // namespace cnn
