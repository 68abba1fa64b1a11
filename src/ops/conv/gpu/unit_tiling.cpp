#include "ops/conv/gpu/unit_tiling.hpp"

#include <algorithm>
#include <limits>

#include "core/arithmetic.hpp"

namespace cnn {

UnitTiling UnitTiling::from(const Settings& settings) {
  return {settings.at("tile_cells"),    settings.at("tile_channels"), settings.at("item_cells"),
          settings.at("item_channels"), settings.at("depth"),         settings.at("vector_width")};
}

Settings UnitTiling::settings() const {
  return {{"tile_cells", tile_cells}, {"tile_channels", tile_channels},
          {"item_cells", item_cells}, {"item_channels", item_channels},
          {"depth", depth},           {"vector_width", vector_width}};
}

SearchSpace UnitTiling::search_space() {
  return {{"tile_cells", {16, 32, 64, 128, 256}},
          {"tile_channels", {16, 32, 64, 128}},
          {"item_cells", {1, 2, 4, 8, 16}},
          {"item_channels", {4, 8, 16, 32}},
          {"depth", {1, 2, 4}},
          {"vector_width", {4, 8}}};
}

UnitTiling UnitTiling::guess(const Capabilities& device, const MatrixUnit& unit,
                             const Product& product) {
  const SearchSpace space = search_space();
  UnitTiling best{};
  double least = std::numeric_limits<double>::max();
  for (const int cells : space.at("tile_cells"))
    for (const int channels : space.at("tile_channels"))
      for (const int item_cells : space.at("item_cells"))
        for (const int item_channels : space.at("item_channels")) {
          const UnitTiling tiling{cells, channels, item_cells, item_channels, 1, 4};
          if (!tiling.fits(device, unit, product.corners) || item_cells * item_channels > 64)
            continue;
          const double cost =
              std::max<double>(tiling.tiles(product), device.info.compute_units) * cells *
              channels *
              (1 + 32.0 / cells + 32.0 / channels + 2.0 / item_cells + 2.0 / item_channels);
          if (cost < least) least = cost, best = tiling;
        }
  return best;
}

std::size_t UnitTiling::tiles(const Product& product) const {
  return product.sheets * divide_up(product.cells * product.corners, tile_cells) *
         divide_up(product.channels, tile_channels);
}

int UnitTiling::stages(const Product& product) const {
  return divide_up(product.row_bytes, depth * chunk_bytes);
}

bool UnitTiling::fits(const Capabilities& device, const MatrixUnit& unit, int corners) const {
  constexpr int most_sums = 128;
  constexpr int most_fetched_pieces = 16;
  const auto& [channel, cell] = unit.sums;
  const std::size_t stage_bytes =
      std::size_t{1} * depth * chunk_bytes * (tile_cells + tile_channels);
  const bool has_whole_teams =
      item_channels >= std::max(channel.of_elements().count(), vector_width) &&
      item_cells >= corners * cell.of_elements().count() &&
      tile_channels >= item_channels * channel.of_lanes().count() &&
      tile_cells >= item_cells * cell.of_lanes().count();
  return has_whole_teams && item_cells * item_channels <= most_sums && items() >= 32 &&
         items() <= std::min(device.largest_work_group, 256) &&
         2 * stage_bytes <= device.local_bytes &&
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
  const int team_fragments = item_channels / lane_channels.count();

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
    const int own = fragment % team_fragments * lane_channels.count() + lane_channels.at(0, sum);
    const int vector = (fragment / team_fragments * item_channels + own) / vector_width;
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
