#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "graph/layer_reach.hpp"

namespace cnn {

/// So many lines of a map for so many of the picture's.
struct MapScale {
  std::int64_t lines = 0;  ///< 0 for a value that does not follow the picture.
  std::int64_t per = 1;

  static MapScale reduced(std::int64_t lines, std::int64_t per);
  /// Rounded down.
  [[nodiscard]] int of(int picture_lines) const {
    return static_cast<int>(picture_lines * lines / per);
  }
  bool operator==(const MapScale&) const = default;
};

/// How one of a graph's outputs follows the picture along one axis.
struct OutputAxis {
  int axis = 0;  ///< Among its dims.
  MapScale scale;

  bool operator==(const OutputAxis&) const = default;
};

/// The lines at each end of an output that differ where a picture goes on beyond the input.
struct Margins {
  int before = 0;
  int after = 0;
};

/// Follows the rows, or the columns, of a picture through a graph. The picture is the first input,
/// with any others of its height and width.
class ReceptiveField {
 public:
  ReceptiveField(Graph graph, MapAxis axis);

  /// Names the first layer that cannot be shown to read only nearby lines, if there is one.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  /// A picture that moves by a multiple of this moves every map by whole lines. With an obstacle,
  /// this and the scales are only those of the strides that can be seen.
  [[nodiscard]] int period() const { return period_; }
  /// Empty unless that output is held as a map.
  [[nodiscard]] std::optional<OutputAxis> axis_of(std::size_t output) const;
  /// 0 unless it is.
  [[nodiscard]] int lines_of(std::size_t output) const;

  /// For each output. Empty if too few lines lie between them to show that they hold for any
  /// picture, as when the input is shorter than the field.
  [[nodiscard]] std::optional<std::vector<Margins>> margins() const;
  /// For each output and line: whether it is computed just as `whole` computes it, for a picture in
  /// which this graph's starts at line `origin`.
  [[nodiscard]] std::vector<std::vector<bool>> agreement(const ReceptiveField& whole,
                                                         int origin) const;
  /// Whether its layers' weights and settings are those of the same graph at another length.
  [[nodiscard]] bool has_settings_of(const ReceptiveField& other) const;

 private:
  [[nodiscard]] int length_of(ValueId value) const { return along(axis_, reaches_[value].shape); }
  [[nodiscard]] MapScale scale_like(int length) const;
  MapScale follow(const Layer& layer, const LayerReach& reach);
  [[nodiscard]] std::vector<bool> agreeing_lines(
      ValueId value, const ReceptiveField& whole, int origin,
      const std::vector<std::vector<bool>>& earlier) const;

  std::shared_ptr<const Graph> graph_;  ///< The reaches refer to it.
  MapAxis axis_;
  std::vector<LayerReach> reaches_;  ///< For each value.
  std::vector<MapScale> scales_;
  std::string obstacle_;
  int period_ = 1;
};

}  // namespace cnn
