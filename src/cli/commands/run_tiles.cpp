#include "commands/run_tiles.hpp"

#include <fmt/format.h>

#include <map>

namespace cnn::cli {
namespace {

Json sides_json(Extent size) { return {size.height, size.width}; }

std::string sides_in_words(const Json& sides) {
  return fmt::format("{}x{}", sides[0].get<int>(), sides[1].get<int>());
}

std::string joining_in_words(const Json& tiles) {
  if (!tiles.contains("cause")) return "overlapping by the network's receptive field";
  return "blended, so not exactly the whole picture's result: " + tiles["cause"].get<std::string>();
}

}  // namespace

TileOptions tile_options(const Options& options) {
  // Dumps are compared with the outputs of all layers, just as the model gives them.
  if (!options.dumps_folder.empty()) return {.pad = false};
  TileOptions tiles{options.tile.value_or(0), options.arrays.empty()};
  if (options.only.empty()) return tiles;
  tiles.only.insert(options.layers.begin(), options.layers.end());
  tiles.only.erase("all");
  tiles.only.insert(options.only.begin(), options.only.end());
  return tiles;
}

std::size_t bytes_for_an_image(const Tiling& tiling) {
  const auto values_of = [](const std::vector<TensorInfo>& ports) {
    std::size_t values = 0;
    for (const TensorInfo& port : ports)
      values += HostTensor(port.shape, port.type, nullptr).size();
    return values;
  };
  return sizeof(float) * (values_of(tiling.model().inputs()) * tiling.tile_count().area() +
                          values_of(tiling.outputs()));
}

Json tiling_json(const Tiling& tiling) {
  Json members = Json::object();
  if (tiling.padded_size() != tiling.picture_size())
    members["padded"] = sides_json(tiling.padded_size());
  if (tiling.tile_count().area() == 1) return members;
  const std::string cause = tiling.cause_of_blending();
  members["tiles"] = {{"count", sides_json(tiling.tile_count())},
                      {"size", sides_json(tiling.tile_size())},
                      {"exact", cause.empty()}};
  if (!cause.empty()) members["tiles"]["cause"] = cause;
  return members;
}

std::vector<Row> tiling_rows(const Json& report) {
  std::vector<Row> rows;
  if (report.contains("padded")) {
    rows.push_back({"Padded:", fmt::format("mirrored to {}, and cropped back",
                                           sides_in_words(report["padded"]))});
  }
  if (report.contains("tiles")) {
    const Json& tiles = report["tiles"];
    rows.push_back({"Tiles:", fmt::format("{} of {}, {}", sides_in_words(tiles["count"]),
                                          sides_in_words(tiles["size"]), joining_in_words(tiles))});
  }
  if (!report.contains("results")) return rows;
  int padded = 0;
  std::map<std::string, int> joinings;
  for (const Json& result : report["results"]) {
    padded += static_cast<int>(result.contains("padded"));
    if (result.contains("tiles")) ++joinings[joining_in_words(result["tiles"])];
  }
  if (padded > 0)
    rows.push_back({"Padded:", fmt::format("{} picture(s), mirrored and cropped back", padded)});
  for (const auto& [joining, pictures] : joinings)
    rows.push_back({"Tiles:", fmt::format("for {} picture(s), {}", pictures, joining)});
  return rows;
}

}  // namespace cnn::cli
