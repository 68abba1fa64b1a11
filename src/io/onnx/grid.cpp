#include "io/onnx/grid.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "graph/limits.hpp"
#include "io/file/limits.hpp"

namespace cnn::importer {
namespace {

/// The loops, cut where they pass from columns to rows and from rows to channels.
std::vector<View::Axis> cut_at_edges(std::vector<View::Axis> loops, const Shape& stored) {
  for (const int edge : {stored.width, static_cast<int>(stored.pixels())}) {
    for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
      const auto [size, stride] = *loop;
      if (stride < 1 || stride >= edge || edge % stride != 0) continue;
      const int inner = edge / stride;
      if (size <= inner || size % inner != 0) continue;
      loop->size = inner;
      loop = loops.insert(loop, {size / inner, edge}) + 1;
    }
  }
  return loops;
}

/// Orders loops into channels, rows and columns. One that only repeats takes a slot that is free.
Frame frame_of_strides(const Dims& sizes, const std::vector<int>& strides, const Shape& stored) {
  Axes order = long_axes(sizes);
  std::ranges::stable_sort(order, std::greater{}, [&](int factor) { return strides[factor]; });
  Frame frame;
  for (const int factor : order) {
    const int stride = strides[factor];
    std::size_t slot = stride >= stored.width ? 1 : 2;
    if (std::cmp_greater_equal(stride, stored.pixels())) slot = 0;
    if (stride == 0) slot = (std::ranges::find(frame, Axes{}) - frame.begin()) % frame.size();
    frame.at(slot).push_back(factor);
  }
  return frame;
}

}  // namespace

Shape shape_in(const Dims& dims, const Frame& frame) {
  const auto size_of = [&](const Axes& axes) {
    int size = 1;
    for (const int axis : axes) size *= dims[axis];
    return size;
  };
  return {size_of(frame[0]), size_of(frame[1]), size_of(frame[2])};
}

Axes long_axes(const Dims& dims) {
  Axes axes;
  axes.reserve(dims.size());
  for (int axis = 0; axis < std::ssize(dims); ++axis) {
    if (dims[axis] != 1) axes.push_back(axis);
  }
  return axes;
}

Grid Grid::plain(const Dims& dims, const Frame& frame) {
  Grid grid{.frame = frame};
  for (const int size : dims) grid.factors.push_back({size});
  return grid;
}

std::optional<Grid> Grid::following(const Value& value, const Shape& stored, const Dims& dims) {
  const auto parts = value.view.split(value.dims);
  if (!parts || value.constant) return {};
  Grid grid{std::vector<Dims>(dims.size())};
  std::vector<int> strides;
  strides.reserve(limits::onnx_axes);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    std::vector<View::Axis> loops = cut_at_edges((*parts)[axis], stored);
    if (loops.empty()) loops = {{dims[axis], 0}};
    for (const auto [size, stride] : loops) {
      grid.factors[axis].push_back(size);
      strides.push_back(std::abs(stride));
    }
  }
  const Dims sizes = grid.all_factors();
  grid.frame = frame_of_strides(sizes, strides, stored);
  const Shape shape = shape_in(sizes, grid.frame);
  if (sizes.size() > limits::onnx_axes || std::max(shape.height, shape.width) > limits::side)
    return {};
  return grid;
}

Dims Grid::all_factors() const {
  Dims sizes;
  sizes.reserve(limits::onnx_axes);
  for (const Dims& own : factors) sizes.insert(sizes.end(), own.begin(), own.end());
  return sizes;
}

Dims Grid::refined(const Dims& dims) const {
  Dims sizes = all_factors();
  auto first = sizes.begin();
  for (std::size_t axis = 0; axis < dims.size(); first += std::ssize(factors[axis++])) {
    if (count_of(factors[axis]) == dims[axis]) continue;
    std::fill_n(first, factors[axis].size(), 1);
    *first = dims[axis];
  }
  return sizes;
}

Axes Grid::factors_of(const Axes& axes) const {
  Axes numbers;
  for (const int axis : axes) {
    int first = 0;
    for (int before = 0; before < axis; ++before) first += static_cast<int>(factors[before].size());
    for (int own = 0; own < std::ssize(factors[axis]); ++own) numbers.push_back(first + own);
  }
  return numbers;
}

bool Grid::has_as_channels(const Axes& axes) const {
  const Dims sizes = all_factors();
  Axes wanted = factors_of(axes);
  std::erase_if(wanted, [&](int factor) { return sizes[factor] == 1; });
  return wanted == frame[0];
}

bool Grid::reaches_channels(int axis) const {
  return std::ranges::find_first_of(frame[0], factors_of({axis})) != frame[0].end();
}

}  // namespace cnn::importer
