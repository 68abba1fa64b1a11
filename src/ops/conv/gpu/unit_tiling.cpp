#include "ops/conv/gpu/unit_tiling.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "core/arithmetic.hpp"

namespace cnn {
namespace {

struct TileShape {
  int cells;
  int channels;
  int item_sums;
  int depth;
  double tiles_per_unit;  ///< That it takes to keep the device busy.
  int row_taps = 1;
  bool is_for_runs = false;
};

/// From a sweep on a Hopper GPU. A small tile is short of loads in flight, and so takes deep
/// stages.
constexpr std::array<TileShape, 14> largest_shape_first{{{128, 64, 64, 1, 2.5, 3},
                                                         {64, 128, 64, 1, 2.5},
                                                         {128, 64, 64, 1, 2.5},
                                                         {64, 64, 32, 2, 2, 1, true},
                                                         {64, 64, 32, 1, 2},
                                                         {128, 32, 32, 1, 2},
                                                         {64, 64, 16, 1, 2},
                                                         {128, 16, 16, 1, 2},
                                                         {64, 64, 16, 2, 0.8},
                                                         {64, 32, 16, 2, 0.8},
                                                         {32, 32, 8, 4, 0},
                                                         {32, 32, 8, 2, 0},
                                                         {64, 32, 16, 2, 0},
                                                         {64, 32, 32, 1, 0}}};

/// What a work-item reads from local memory for each chunk.
int pieces_read(const UnitTiling& tiling, const MatrixUnit& unit) {
  const int cell_fragments = tiling.item_cells / unit.sums.column.of_elements().count();
  const int channel_fragments = tiling.item_channels / unit.sums.row.of_elements().count();
  const int instructions = chunk_bytes / size_of(unit.element) / unit.values.column.count();
  return (cell_fragments * unit.values.elements() + channel_fragments * unit.weights.elements()) *
         instructions * size_of(unit.element) / piece_bytes;
}

/// Shares a tile out among work-items so that they read the least. Nothing if it cannot be done.
std::optional<UnitTiling> shared_out(const TileShape& shape, const Capabilities& device,
                                     const MatrixUnit& unit, const UnitTiling::Product& product) {
  int depth = shape.depth;
  while (depth > 1 && 4 * round_up(product.row_bytes, depth * chunk_bytes) > 5 * product.row_bytes)
    depth /= 2;
  const int widest_vector = 8 / size_of(unit.element);  // NVIDIA's compiler splits a longer store.
  std::optional<UnitTiling> best;
  for (const int channels : {8, 4, 16, 32}) {
    const UnitTiling tiling{shape.cells,   shape.channels, shape.item_sums / channels,
                            channels,      depth,          std::min(channels, widest_vector),
                            shape.row_taps};
    if (tiling.fits(device, unit, product) &&
        (!best || pieces_read(tiling, unit) < pieces_read(*best, unit)))
      best = tiling;
  }
  return best;
}

}  // namespace

UnitTiling UnitTiling::from(const Settings& settings) {
  return {settings.at("tile_cells"),    settings.at("tile_channels"), settings.at("item_cells"),
          settings.at("item_channels"), settings.at("depth"),         settings.at("vector_width"),
          settings.at("row_taps")};
}

Settings UnitTiling::settings() const {
  return {{"tile_cells", tile_cells}, {"tile_channels", tile_channels},
          {"item_cells", item_cells}, {"item_channels", item_channels},
          {"depth", depth},           {"vector_width", vector_width},
          {"row_taps", row_taps}};
}

SearchSpace UnitTiling::search_space() {
  return {{"tile_cells", {16, 32, 64, 128, 256}},
          {"tile_channels", {16, 32, 64, 128}},
          {"item_cells", {1, 2, 4, 8, 16}},
          {"item_channels", {4, 8, 16, 32}},
          {"depth", {1, 2, 4}},
          {"vector_width", {4, 8}},
          {"row_taps", {1, 3}}};
}

UnitTiling UnitTiling::guess(const Capabilities& device, const MatrixUnit& unit,
                             const Product& product) {
  // A dot product gains little from more sums. Lanes of a narrow sub-group have half the registers,
  // and runs take many for their operands.
  const bool is_narrow = device.info.sub_group_size < 32;
  int most_sums = unit.is_dot_product() || is_narrow ? 32 : 64;
  if (is_narrow && unit.sums_in_runs()) most_sums = 16;
  std::optional<UnitTiling> tiling;
  for (const TileShape& shape : largest_shape_first) {
    const int narrowest = round_up(product.widest, unit.sums.row.of_lanes().count() < 8 ? 16 : 32);
    const bool is_wasteful = 3 * round_up(narrowest, shape.channels) > 4 * narrowest;
    if (shape.tiles_per_unit > 0 && (shape.item_sums > most_sums || is_wasteful)) continue;
    if (shape.is_for_runs && !unit.sums_in_runs()) continue;
    tiling = shared_out(shape, device, unit, product);
    if (tiling && tiling->tiles(product) >= shape.tiles_per_unit * device.info.compute_units) break;
  }
  return tiling.value();
}

std::size_t UnitTiling::tiles(const Product& product) const {
  return product.sheets * divide_up(product.cells * product.corners, tile_cells - (row_taps - 1)) *
         divide_up(product.channels, tile_channels);
}

int UnitTiling::stages(const Product& product) const {
  return divide_up(product.row_bytes / row_taps, depth * chunk_bytes);
}

bool UnitTiling::fits(const Capabilities& device, const MatrixUnit& unit,
                      const Product& product) const {
  constexpr int most_sums = 128;
  constexpr int most_fetched_pieces = 16;
  const auto& [channel, cell] = unit.sums;
  const std::size_t stage_bytes =
      std::size_t{1} * depth * chunk_bytes * (tile_cells + row_taps * tile_channels);
  // A dot product is bound by its arithmetic, and has nothing to gain.
  if (row_taps > 1 && (!product.can_share_rows || unit.is_dot_product())) return false;
  const std::size_t local_bytes = stage_bytes + (row_taps > 1 ? depth * chunk_bytes : stage_bytes);
  const bool has_whole_warps =
      item_channels >= std::max(channel.of_elements().count(), vector_width) &&
      item_cells >= product.corners * cell.of_elements().count() &&
      tile_channels >= item_channels * channel.of_lanes().count() &&
      tile_cells >= item_cells * cell.of_lanes().count();
  return has_whole_warps && item_cells * item_channels <= most_sums && items() >= 32 &&
         items() <= std::min(device.largest_work_group, 256) && local_bytes <= device.local_bytes &&
         std::cmp_less_equal(stage_bytes, most_fetched_pieces * piece_bytes * items());
}

std::vector<UnitTiling::Weight> UnitTiling::weight_order(const MatrixUnit& unit) const {
  const int piece = piece_bytes / size_of(unit.element);
  const int chunk = chunk_bytes / size_of(unit.element);
  const LaneBits slots = unit.weights.row.then(unit.weights.column).of_lanes().sorted();
  const LaneBits parts = unit.values.column.of_lanes();
  const LaneBits channel_lanes = unit.sums.row.of_lanes();
  const LaneBits lane_channels = unit.sums.row.of_elements();
  const int fragment_size = unit.weights.row.count() * chunk;
  const int warp_fragments = item_channels / lane_channels.count();

  std::vector<Weight> order;
  for (int index = 0; index < tile_channels * chunk; ++index) {
    const int fragment = index / fragment_size;
    const int lane = slots.holder_of(index / piece % slots.count()).first;
    const int in_lane = index % fragment_size / (piece * slots.count()) * piece + index % piece;
    const int instruction = in_lane / unit.weights.elements();
    const int element = in_lane % unit.weights.elements();

    // The channel follows from the lane that gets this row's sums, and the term from the lane that
    // gives the value which this weight meets.
    const auto [taker, sum] = unit.sums.row.holder_of(unit.weights.row.at(lane, element));
    const int own = fragment % warp_fragments * lane_channels.count() + lane_channels.at(0, sum);
    const int vector = (fragment / warp_fragments * item_channels + own) / vector_width;
    const int channel =
        (vector * channel_lanes.count() + channel_lanes.at(taker, 0)) * vector_width +
        own % vector_width;
    const auto [giver, value] = unit.values.column.holder_of(unit.weights.column.at(lane, element));
    const int term =
        parts.at(giver, 0) * chunk / parts.count() + instruction * unit.values.elements() + value;
    order.push_back({static_cast<std::uint8_t>(channel), static_cast<std::uint8_t>(term)});
  }
  return order;
}

}  // namespace cnn
