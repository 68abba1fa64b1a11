#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cnn/shape.hpp"
#include "cnn/window.hpp"
#include "graph/view.hpp"

// The operations on integers, and those that find or follow places in a tensor. Views count a
// tensor's values as [channel][y][x].
namespace cnn {

/// Works value by value in int32, with axes of size 1 repeated. An input that is not of integers
/// must hold whole numbers, except that of `truncate` and the condition of `select`.
struct Integral {
  enum class Kind {
    add,
    subtract,
    multiply,
    quotient,   ///< Rounded towards zero.
    remainder,  ///< With the sign of the dividend.
    modulo,     ///< With the sign of the divisor.
    raise,
    max,
    min,
    bits_and,
    bits_or,
    bits_xor,
    same,   ///< The first. The run stops if the second differs.
    place,  ///< An index along an axis as long as the second: from its start, or else 2^31 - 1.
    equal,
    less,
    less_or_equal,
    select,    ///< As Select.
    truncate,  ///< From a real number.
    to_real,
  };
  Kind kind = Kind::add;
  /// A result that its type does not hold stops the run. Otherwise an integer keeps its low 32
  /// bits, and a real number is rounded.
  bool checked = true;
};

/// As Literal, of integers.
struct IntegerLiteral {
  Shape shape;
  std::shared_ptr<const std::vector<int>> values;  ///< [channel][y][x]
};

/// Finds a place in a tensor for each step of a walk: where `start` is, moved along each of `axes`
/// by an index. A negative index counts from the end, and one past either end stops the run.
struct Indexing {
  View start;
  View indices;  ///< Visits each step's first index, in the tensor of indices.
  std::vector<View::Axis> axes;
  int next_index = 1;  ///< From one of a step's indices to the next.
};

/// Its inputs are the indices and then the data. The steps are the output's values.
struct Gather {
  Shape shape;
  Indexing places;
  int table = 0;  ///< Unless it is 0, the data is so many weights, and not an input.
  std::shared_ptr<const std::vector<float>> weights;

  /// output[c][y][x] = data[indices[c][y][x]][y][x], with rows and columns of size 1 repeated.
  static Gather along_channels(const Shape& indices, const Shape& data);
};

/// How two values become one.
enum class Join { add, multiply, max, min, replace };

/// Its inputs are the indices, the data and the updates. The output is the data, with each update
/// in turn put at its place or joined with what is there.
struct Scatter {
  Join join = Join::replace;
  Indexing places;
  View updates;
  int count = 1;        ///< Of the updates, which are the steps.
  bool checked = true;  ///< As in Integral.
  bool skips = false;   ///< An update whose first index is the least int32 is left out.
};

/// For each pixel, the numbers of the `count` channels that hold the largest values, or the
/// smallest, from the best on. Of equals the first wins, and NaN is larger than any number.
struct TopK {
  int count = 1;
  bool largest = true;
  /// If it is set, only numbers above it take part. Where too few do, -1 follows them.
  std::optional<float> floor;
};

/// Non-maximum suppression. The first input, of N x H x 4, has a set of N boxes for each row. The
/// channels of each pixel of the second, of K x H x W, list candidates from the best on, and then
/// perhaps -1. Candidate n is box n % N as class n / N, unless a third input of N x H x 1
/// gives each box a class. The output, of `most` x H x W, lists those that no better survivor of
/// their class overlaps, and then -1.
struct Suppression {
  int most = 1;
  float overlap = 0.5F;  ///< The largest intersection over union that a box survives.
  bool centred = false;  ///< A box is its centre and its size, and not two opposite corners.
};

/// Running results along the channels of each pixel.
struct Scan {
  Join join = Join::add;  ///< Not `replace`. Only sums and products can be exclusive.
  /// Whether a channel's result takes in the channel itself, or there is one result of them all.
  enum class Span { inclusive, exclusive, whole };
  Span span = Span::inclusive;
  bool checked = true;  ///< As in Integral.
};

/// From running counts along the channels of each pixel, where the counted things are: channel n
/// gets the number of the first channel whose count passes n, or 0 if none does.
struct Locate {};

/// For a max pool with this window, y * width + x of each window's first largest value.
struct PoolPlaces {
  Window window;
};

/// Reads the first input between its pixels. Each pair of the second input's channels holds x and y
/// for an equal share of the first's channels, and the output has the second's rows and columns.
struct Sampling {
  enum class Filter { nearest, linear, cubic };
  enum class Outside { zeros, border, reflection };
  /// Coordinates count pixels, or run from -1 to 1 between the outer pixels' centres or edges.
  enum class Unit { pixels, centres, edges };
  Filter filter = Filter::linear;
  Outside outside = Outside::zeros;
  Unit unit = Unit::pixels;
};

/// RoIAlign (He et al., arXiv:1703.06870). The first input's channels are `maps` maps in turn. The
/// second, of R x 1 x 4, has regions as left, top, right and bottom, and the third, of R x 1 x 1,
/// the map of each. Each region gives a row of the output, whose columns are its bins as [y][x].
struct RegionPooling {
  Extent bins;
  int maps = 1;
  int samples = 0;  ///< Along each side of a bin. With 0, one for each pixel that it spans.
  float scale = 1;
  bool half_pixel = true;  ///< Otherwise regions are not shifted, and span at least a pixel.
  bool max = false;        ///< The largest weighted pixel of any sample, and not their mean.
};

/// The shape of each one's output. They throw an InputError if it does not suit the inputs.
Shape output_shape(const Integral& integral, std::span<const Shape> inputs);
Shape output_shape(const IntegerLiteral& literal, std::span<const Shape> inputs);
Shape output_shape(const Gather& gather, std::span<const Shape> inputs);
Shape output_shape(const Scatter& scatter, std::span<const Shape> inputs);
Shape output_shape(const TopK& top, std::span<const Shape> inputs);
Shape output_shape(const Suppression& suppression, std::span<const Shape> inputs);
Shape output_shape(const Scan& scan, std::span<const Shape> inputs);
Shape output_shape(const Locate& locate, std::span<const Shape> inputs);
Shape output_shape(const PoolPlaces& pool, std::span<const Shape> inputs);
Shape output_shape(const Sampling& sampling, std::span<const Shape> inputs);
Shape output_shape(const RegionPooling& pooling, std::span<const Shape> inputs);

}  // namespace cnn
