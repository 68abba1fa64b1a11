#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cnn/detections.hpp"
#include "graph/graph.hpp"

namespace cnn {

/// Some columns of an output that is a table, with a row for each box.
struct HeadColumns {
  std::string output;
  int first = 0;  ///< Where the first row's first lies, in C order.
  int row_step = 1;
  int step = 1;

  [[nodiscard]] int index(int row, int column = 0) const {
    return first + row * row_step + column * step;
  }
  [[nodiscard]] HeadColumns from(int column) const {
    return {output, index(0, column), row_step, step};
  }
};

/// Where a detector's outputs hold what.
struct HeadLayout {
  DetectorHead head = DetectorHead::final;
  int rows = 0;
  int classes = 0;  ///< 0 if the outputs do not tell.
  HeadColumns boxes;
  BoxFormat format;
  bool format_is_assumed = true;  ///< The boxes themselves must then bear it out.
  /// One for each class, and in DETR's head one more for "no object". A final box has just one.
  HeadColumns scores;
  bool logits = false;
  std::optional<HeadColumns> objectness;
  std::vector<int> strides;  ///< Of the maps whose cells the rows are, if boxes count from those.

  // Of final boxes.
  std::optional<HeadColumns> labels;
  std::optional<HeadColumns> validity;  ///< A row is padding where this is negative.
  std::optional<HeadColumns> count;     ///< One number, past which the rows are padding.
};

/// The maps' cells, for an input of that size.
int cells_of(const std::vector<int>& strides, const Shape& input);

/// The graph with final boxes as its only outputs. It suppresses them if the options have an IoU.
Graph with_decoding(Graph graph, const HeadLayout& layout, const DetectOptions& options);
/// Where those outputs hold what.
HeadLayout decoded_layout(const HeadLayout& layout);

}  // namespace cnn
