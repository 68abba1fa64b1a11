// Decides whether a picture runs whole, padded or in tiles, and what shapes its outputs then have.

#include "api/tile_layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>

#include "api/tile_cutter.hpp"
#include "core/fail.hpp"

namespace cnn {
namespace {

std::vector<TensorInfo> wanted_outputs(const Model& model, const std::set<std::string>& only) {
  std::vector<TensorInfo> outputs = model.outputs();
  std::vector<std::string> names(outputs.size());
  std::ranges::transform(outputs, names.begin(), &TensorInfo::name);
  for (const std::string& name : only) {
    if (std::ranges::count(names, name) == 0)
      fail("the model has no output '{}'. It has {}", name, fmt::join(names, ", "));
  }
  std::erase_if(outputs, [&](const TensorInfo& output) {
    return !only.empty() && !only.contains(output.name);
  });
  return outputs;
}

TileLayout plain_layout(const Model& sized, const std::set<std::string>& only) {
  const auto [channels, height, width] = sized.input_shape();
  return {sized, wanted_outputs(sized, only), {}, {height, height}, {width, width}};
}

std::array<TileAxis, 2> cut_axes(const ResizableModel& network, const TileOptions& options) {
  const Extent strip = network.taken_from({strip_breadth, strip_breadth});
  wanted_outputs(network.model_at(strip), options.only);
  AxisCutter rows(network, MapAxis::rows, strip);
  AxisCutter columns(network, MapAxis::columns, strip);
  const Graph graph = network.graph_if_taken(strip).value();
  for (std::size_t output = 0; output < graph.outputs.size(); ++output) {
    const int axis = rows.whole().outputs[output].axis;
    const GraphOutput& port = graph.outputs[output];
    const bool images_lie_whole =
        port.batch_axis <= 0 &&
        (port.batch_run == 0 || std::cmp_equal(port.batch_run, graph.shape_of(port.value).size()));
    if (columns.whole().outputs[output].axis != axis + 1 || port.batch_axis == axis ||
        !images_lie_whole)
      refuse_as_no_map(port);
  }
  if (options.side == 0) return {rows.whole(), columns.whole()};
  rows.follow(columns);
  columns.follow(rows);
  return {rows.cut(options.side), columns.cut(options.side)};
}

/// The model has been seen to take smaller sizes with the same remainders.
Model model_for_tile(const ResizableModel& network, Extent tile) try {
  return network.model_at(tile);
} catch (const InputError& error) {
  if (tile.height < network.picture.height || tile.width < network.picture.width)
    fail("tiles {} wide and {} high are too large: {}", tile.width, tile.height, error.what());
  fail(Missing::tiles, "a picture {} wide and {} high is too large to run whole: {}",
       network.picture.width, network.picture.height, error.what());
}

TileLayout layout_of(const ResizableModel& network, const std::array<TileAxis, 2>& axes,
                     const TileOptions& options) {
  const auto& [rows, columns] = axes;
  const Extent tile{rows.tile, columns.tile};
  TileLayout layout = plain_layout(model_for_tile(network, tile), options.only);
  if (tile == network.picture && rows.padded() == rows.tile && columns.padded() == columns.tile)
    return layout;
  layout.pictures = network.pictures;
  layout.rows = rows;
  layout.columns = columns;
  for (const TileAxis& axis : axes) {
    for (auto output = layout.outputs.begin(); const auto& [index, scale] : axis.outputs) {
      int& lines = output->shape[index];
      lines += scale.of(axis.origins.back()) - scale.of(axis.padded() - axis.picture);
      if (lines < 1) fail("the picture is too small to leave anything of '{}'", output->name);
      (output++)->batch_run = 0;
    }
  }
  return layout;
}

}  // namespace

TileLayout lay_tiles(const Model& model, const NamedTensors& inputs, const TileOptions& options) {
  if (options.side < 0) fail("a tile cannot have a side of {}", options.side);
  if (options.side > 0) {
    const ResizableModel network(model, inputs, options.only);
    return layout_of(network, cut_axes(network, options), options);
  }
  std::optional<InputError> obstacle;
  try {
    return plain_layout(model.sized_for(inputs), options.only);
  } catch (const InputError& error) {
    if (!model.has_open_sizes()) throw;
    obstacle = error;
  }
  std::optional<ResizableModel> network;
  std::array<TileAxis, 2> axes;
  try {
    network.emplace(model, inputs, options.only);
    axes = cut_axes(*network, options);
  } catch (const InputError&) {
    throw InputError(*obstacle);  // Neither padding nor tiles can help.
  }
  const Extent padded{axes[0].tile, axes[1].tile};
  const bool fits = padded.height >= axes[0].picture && padded.width >= axes[1].picture;
  if (!fits || (!options.pad && network->graph_if_taken(padded))) throw InputError(*obstacle);
  return layout_of(*network, axes, options);
}

}  // namespace cnn
