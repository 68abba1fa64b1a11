#pragma once

#include "graph/graph.hpp"

namespace cnn {

/// Where one number of a tensor comes from, as far back as it depends on one other number alone.
struct Origin {
  ValueId value = 0;
  int index = 0;
  bool learned = false;      ///< That is a convolution's or a dense layer's result.
  bool changed = false;      ///< It has not only been moved since.
  bool probability = false;  ///< The last change was a sigmoid or a softmax.
  bool exponential = false;  ///< One of the changes was an exponential.
};

/// `index` counts the value's numbers as [channel][y][x]. A gather is followed to its first choice.
Origin origin_of(const Graph& graph, ValueId value, int index);

}  // namespace cnn
