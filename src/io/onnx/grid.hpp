#pragma once

#include <array>
#include <optional>

#include "io/onnx/value.hpp"

// How the axes of an ONNX tensor map to a layer's channels, rows and columns.
namespace cnn::importer {

/// The axes that make up the channels, the rows and the columns. Axes of size 1 may be left out.
using Frame = std::array<Axes, 3>;

Shape shape_in(const Dims& dims, const Frame& frame);
/// The axes whose size is not 1.
Axes long_axes(const Dims& dims);

/// A frame over factors of the axes. With it, tokens stay the rows and columns of a map even after
/// a model has flattened them or cut them into windows.
struct Grid {
  std::vector<Dims> factors;  ///< Of each axis.
  Frame frame;                ///< Counts the factors of all the axes in turn.

  /// Each axis is its only factor.
  static Grid plain(const Dims& dims, const Frame& frame);
  /// The grid for `dims` that follows the view of `value` through the `stored` maps, if one can.
  static std::optional<Grid> following(const Value& value, const Shape& stored, const Dims& dims);

  /// With factors for axes. An axis that has another size goes whole into its first factor.
  [[nodiscard]] Dims refined(const Dims& dims) const;
  [[nodiscard]] Value refined(const Value& value) const {
    return value.reshaped(refined(value.dims));
  }
  [[nodiscard]] Axes factors_of(const Axes& axes) const;
  /// Whether the channels are just these axes, in this order.
  [[nodiscard]] bool has_as_channels(const Axes& axes) const;
  /// Whether the channels have a factor of this axis.
  [[nodiscard]] bool reaches_channels(int axis) const;

 private:
  [[nodiscard]] Dims all_factors() const;
};

}  // namespace cnn::importer
