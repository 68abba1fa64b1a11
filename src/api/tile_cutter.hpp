#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/tile_axis.hpp"
#include "api/tile_model.hpp"

namespace cnn {

inline constexpr int strip_breadth = 64;

[[noreturn]] void refuse_as_no_map(const GraphOutput& output);

/// Lays the tiles along one axis. The whole picture may be past what a graph can hold, so the
/// network is studied on strips of it.
class AxisCutter {
 public:
  /// `strip` is a size that the model takes, of which only the other axis counts.
  AxisCutter(const ResizableModel& network, MapAxis axis, Extent strip);
  [[nodiscard]] const TileAxis& whole() const { return plain_; }

  /// Studies the network at the remainder that the picture has along the other axis too.
  void follow(const AxisCutter& other);
  [[nodiscard]] TileAxis cut(int side) const;

 private:
  [[nodiscard]] Extent strip_of(int length) const;
  [[nodiscard]] int taken_from(int length) const;
  [[nodiscard]] std::optional<ReceptiveField> field_at(int length) const;

  /// A map is what grows along just one axis as the picture does.
  void find_open_outputs(const Graph& graph, int length);
  void find_fixed_outputs(const Graph& graph, const ReceptiveField& field);

  /// The lines of a tile that it cannot answer for.
  [[nodiscard]] int overlap_of(const ReceptiveField& field, const std::vector<Margins>& margins,
                               int tile) const;
  [[nodiscard]] TileAxis laid(int tile, int step, int padded,
                              const std::vector<Margins>& margins = {}) const;
  [[nodiscard]] std::optional<TileAxis> cut_fixed(std::string& cause) const;
  [[nodiscard]] std::optional<TileAxis> cut_open(int side, std::string& cause) const;

  /// A constant that is worked out from a picture's shorter side does not show on narrow strips.
  [[nodiscard]] bool follows_shorter_side() const;
  [[nodiscard]] std::optional<TileAxis> proven_cut(int side, int period, int overlap,
                                                   const std::vector<Margins>& margins) const;

  /// Whether every line that is kept of every tile is computed as the whole picture's is.
  [[nodiscard]] bool agrees(const ReceptiveField& field, const ReceptiveField& whole,
                            const TileAxis& axis) const;
  [[nodiscard]] TileAxis blended(int side, const std::string& cause) const;

  const ResizableModel* network_;
  MapAxis axis_;
  Extent strip_;
  int fixed_;
  int broad_ = 0;      ///< A greater breadth than the strip's, unless that is fixed.
  int alignment_ = 1;  ///< Of the tiles' origins.
  int modulus_ = 1;    ///< A size that the model takes is still one with this added.
  TileAxis plain_;     ///< In one piece.
};

}  // namespace cnn
