#include "cnn/tiles.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <future>
#include <numeric>
#include <span>

#include "api/image_dims.hpp"
#include "api/tile_layout.hpp"
#include "core/fail.hpp"
#include "graph/model_data.hpp"

namespace cnn {
namespace {

/// A tensor in C order, as [plane][row][column][value].
struct Planes {
  Planes(const std::vector<int>& shape, std::size_t rows_axis)
      : count(product(std::span(shape).first(rows_axis))),
        rows(shape[rows_axis]),
        columns(shape[rows_axis + 1]),
        depth(product(std::span(shape).subspan(rows_axis + 2))) {}

  static std::size_t product(std::span<const int> sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), std::size_t{1}, std::multiplies());
  }
  [[nodiscard]] std::size_t index(std::size_t plane, int row, int column) const {
    return ((plane * rows + row) * columns + column) * depth;
  }

  std::size_t count;
  int rows;
  int columns;
  std::size_t depth;
};

/// As numpy.pad reflects.
int mirrored_line(int line, int length) {
  const int period = std::max(2 * (length - 1), 1);
  return std::min(line % period, period - line % period) % length;
}

HostTensor cut_tile(const HostTensor& picture, int rows_axis, Extent origin, Extent size) {
  std::vector<int> shape = picture.shape;
  shape[rows_axis] = size.height;
  shape[rows_axis + 1] = size.width;
  const HostTensor tile = HostTensor::empty(shape, picture.type);
  const Planes from(picture.shape, rows_axis);
  const std::size_t value = size_of(picture.type);
  const std::byte* const source = picture.data();
  std::byte* next = tile.writable_data();
  const int inside = std::clamp(from.columns - origin.width, 0, size.width);
  for (std::size_t plane = 0; plane < from.count; ++plane) {
    for (int y = 0; y < size.height; ++y) {
      const int row = mirrored_line(origin.height + y, from.rows);
      for (int x = 0, run = 1; x < size.width; x += run) {
        run = x == 0 ? std::max(inside, 1) : 1;
        const int column = mirrored_line(origin.width + x, from.columns);
        next = std::copy_n(source + from.index(plane, row, column) * value,
                           run * from.depth * value, next);
      }
    }
  }
  return tile;
}

/// What one tile gives to an output, along one axis.
struct TileShare {
  int origin = 0;  ///< Of the tile, in the whole output.
  int first = 0;
  int end = 0;
  std::vector<float> weights;  ///< For each of the tile's lines. Those of all tiles add up to 1.
};

/// `lines` are a tile's, and `whole` those that are left after the crop.
std::vector<TileShare> shares_along(const TileAxis& axis, std::size_t output, int lines, int whole,
                                    bool blends) {
  const MapScale scale = axis.outputs[output].scale;
  std::vector<TileShare> shares;
  std::vector<float> totals(lines + scale.of(axis.origins.back()));
  for (std::size_t tile = 0; tile < axis.origins.size(); ++tile) {
    const auto [first, end] = blends && !axis.cause_of_blending.empty()
                                  ? std::pair(0, lines)
                                  : axis.kept(tile, output, lines);
    const int origin = scale.of(axis.origins[tile]);
    TileShare& share = shares.emplace_back(origin, first, std::min(end, whole - origin));
    share.weights.resize(lines);
    for (int line = first; line < end; ++line) {
      // A tile knows least near its edges.
      const auto distance = static_cast<float>(std::min(line + 1, lines - line));
      totals[origin + line] += share.weights[line] = distance * distance;
    }
  }
  for (TileShare& share : shares) {
    for (int line = share.first; line < share.end; ++line)
      share.weights[line] /= totals[share.origin + line];
  }
  return shares;
}

/// One output, which is joined from those of the tiles.
class Mosaic {
 public:
  Mosaic(const TileLayout& layout, std::size_t output, const HostTensor& first_tile)
      : type_(first_tile.type),
        // Whole numbers, such as classes, have no mean.
        blends_(is_real(type_) &&
                !(layout.rows.cause_of_blending + layout.columns.cause_of_blending).empty()) {
    const std::vector<int>& own = layout.outputs[output].shape;
    const std::size_t axis = layout.rows.outputs[output].axis;
    std::vector<int> shape = first_tile.shape;
    rows_axis_ = axis + shape.size() - own.size();
    rows_ = shares_along(layout.rows, output, shape[rows_axis_], own[axis], blends_);
    columns_ = shares_along(layout.columns, output, shape[rows_axis_ + 1], own[axis + 1], blends_);
    std::copy_n(&own[axis], 2, &shape[rows_axis_]);
    whole_ = HostTensor::empty(shape, blends_ ? ValueType::float32 : type_);
    if (blends_) std::ranges::fill(whole_.writable_values<float>(), 0);
  }

  void add(const HostTensor& result, std::size_t row, std::size_t column) const {
    const TileShare& down = rows_[row];
    const TileShare& across = columns_[column];
    if (across.end <= across.first) return;
    const HostTensor tile = result.as(whole_.type);
    const Planes from(tile.shape, rows_axis_);
    const Planes to(whole_.shape, rows_axis_);
    const std::size_t value = size_of(tile.type);
    for (std::size_t plane = 0; plane < from.count; ++plane) {
      for (int y = down.first; y < down.end; ++y) {
        const std::size_t source = from.index(plane, y, across.first);
        const std::size_t target = to.index(plane, down.origin + y, across.origin + across.first);
        const std::size_t count = (across.end - across.first) * from.depth;
        if (blends_) {
          blend(tile.values<float>().subspan(source, count), down.weights[y], across, from.depth,
                &whole_.writable_values<float>()[target]);
        } else {
          std::memcpy(whole_.writable_data() + target * value, tile.data() + source * value,
                      count * value);
        }
      }
    }
  }

  [[nodiscard]] HostTensor finish() const { return whole_.as(type_); }

 private:
  static void blend(std::span<const float> values, float weight, const TileShare& across,
                    std::size_t depth, float* sums) {
    for (std::size_t at = 0, column = across.first; at < values.size(); ++column) {
      const float share = weight * across.weights[column];
      for (const std::size_t end = at + depth; at < end; ++at) sums[at] += share * values[at];
    }
  }

  ValueType type_;
  bool blends_;
  std::size_t rows_axis_ = 0;
  std::vector<TileShare> rows_;
  std::vector<TileShare> columns_;
  HostTensor whole_;
};

NamedTensors outline_of_image(const Model& model, const Shape& image) {
  static constexpr float any_value = 0;
  if (model.inputs().size() > 1) model.data().require_images();
  GraphInput input = model.data().graph.inputs.front();
  Dims dims = input.dims;
  if (const Shape own = input.shape; image != own) {
    // Tiles free a model of fixed size from its height and width.
    if (dims.size() > 2) std::fill_n(input.dims.end() - (input.channels_last ? 3 : 2), 2, 0);
    const std::optional<Dims> holding = dims_holding(input, image);
    if (!holding)
      fail("the images are {}, but the model takes {}", to_string(image), to_string(own));
    dims = *holding;
  }
  return {{input.name, HostTensor::view(dims, ValueType::float32, &any_value,
                                        HostTensor::Strides(dims.size()))}};
}

/// The inputs that are to be cut, in C order.
NamedTensors pictures_in_order(const TileLayout& layout, const NamedTensors& inputs) {
  NamedTensors pictures;
  for (const auto& [name, rows] : layout.pictures) {
    if (!inputs.contains(name)) fail("the input '{}' is missing", name);
    const HostTensor& tensor = inputs.at(name);
    if (std::ssize(tensor.shape) < rows + 2 || tensor.shape[rows] != layout.rows.picture ||
        tensor.shape[rows + 1] != layout.columns.picture) {
      fail("the tiles were laid for a height of {} and a width of {}, and the input '{}' is [{}]",
           layout.rows.picture, layout.columns.picture, name, fmt::join(tensor.shape, ", "));
    }
    pictures[name] = tensor.as(tensor.type);
  }
  return pictures;
}

}  // namespace

Tiling::Tiling(const Model& model, const NamedTensors& inputs, const TileOptions& options)
    : layout_(std::make_shared<TileLayout>(lay_tiles(model, inputs, options))) {}

Tiling::Tiling(const Model& model, const Shape& image, const TileOptions& options)
    : Tiling(model, outline_of_image(model, image), options) {}

const Model& Tiling::model() const { return layout_->model; }

const std::vector<TensorInfo>& Tiling::outputs() const { return layout_->outputs; }

Extent Tiling::picture_size() const { return {layout_->rows.picture, layout_->columns.picture}; }

Extent Tiling::padded_size() const { return {layout_->rows.padded(), layout_->columns.padded()}; }

Extent Tiling::tile_size() const { return {layout_->rows.tile, layout_->columns.tile}; }

Extent Tiling::tile_count() const {
  return {static_cast<int>(layout_->rows.origins.size()),
          static_cast<int>(layout_->columns.origins.size())};
}

std::string Tiling::cause_of_blending() const {
  const std::string& down = layout_->rows.cause_of_blending;
  return down.empty() ? layout_->columns.cause_of_blending : down;
}

NamedTensors Tiling::run(Session& session, const NamedTensors& inputs,
                         const Progress& progress) const {
  const TileLayout& layout = *layout_;
  RunOptions wanted;
  for (const TensorInfo& output : layout.outputs) wanted.only.insert(output.name);
  const std::size_t across = layout.columns.origins.size();
  const std::size_t tiles = layout.rows.origins.size() * across;
  if (layout.is_plain()) {
    NamedTensors results = session.run(inputs, wanted);
    if (progress) progress("Tiles", 1, tiles);
    return results;
  }

  const NamedTensors pictures = pictures_in_order(layout, inputs);
  std::vector<Mosaic> mosaics;
  std::future<void> joining;  // One tile is joined while the next runs.
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    const Extent origin{layout.rows.origins[tile / across], layout.columns.origins[tile % across]};
    NamedTensors pieces = inputs;
    for (const auto& [name, rows] : layout.pictures)
      pieces[name] = cut_tile(pictures.at(name), rows, origin, tile_size());
    NamedTensors results = session.run(pieces, wanted);
    if (joining.valid()) joining.get();
    joining = std::async(std::launch::async, [&, tile, results = std::move(results)] {
      for (std::size_t output = 0; output < layout.outputs.size(); ++output) {
        const HostTensor& result = results.at(layout.outputs[output].name);
        if (tile == 0) mosaics.emplace_back(layout, output, result);
        mosaics[output].add(result, tile / across, tile % across);
      }
    });
    if (progress) progress("Tiles", tile + 1, tiles);
  }
  joining.get();
  NamedTensors results;
  for (auto mosaic = mosaics.begin(); const TensorInfo& output : layout.outputs)
    results[output.name] = (mosaic++)->finish();
  return results;
}

}  // namespace cnn
