// The layers that follow indices, and those that find places by counting.

#include <fmt/format.h>

#include <cmath>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/indexing/values.hpp"

namespace cnn {
namespace {

Source indexing_source(const Task& task, const Indexing& places, bool checked = true) {
  const Sizes sizes = Sizes::of_shapes(task.open);
  std::string axes;
  for (const auto [length, stride] : places.axes)
    axes += fmt::format("apply({}, {}) ", sizes.of(length), sizes.of(stride));
  return values_source(task, checked)
      .define_code("START(place)", sizes.index_in(places.start))
      .define_code("FIRST_INDEX(place)", sizes.index_in(places.indices))
      .define_code("NEXT_INDEX", sizes.of(places.next_index))
      .define_code("FOR_AXES(apply)", axes);
}

Source with_join(Source source, const Task& task, Join join) {
  return source.define("HOW", static_cast<int>(join))
      .define("INTEGERS", task.output.element == Element::i32);
}

Recipe prepare_gather(const Task& task, const Gather& gather) {
  return each_value(
      task, indexing_source(task, gather.places).define("FROM_TABLE", gather.table > 0),
      "indexing/gather.cl",
      gather.table > 0 ? float_constant({gather.weights}) : filled_with(chunk_bytes, 0));
}

Recipe prepare_scatter(const Task& task, const Scatter& scatter) {
  const Sizes sizes = Sizes::of_shapes(task.open);
  Recipe recipe{
      with_join(indexing_source(task, scatter.places, scatter.checked), task, scatter.join)
          .define("SKIPS", scatter.skips)
          .define_code("UPDATES", sizes.of(scatter.count))
          .define_code("UPDATE_AT(place)", sizes.index_in(scatter.updates))
          .text_of("indexing/scatter.cl")};
  const std::size_t places = task.output.shape.size();
  const std::size_t updates = scatter.count;
  const std::vector<Argument> arguments =
      with_arguments(task, {recipe.add_scratch(sizeof(int) * task.batch() * places),
                            recipe.add_scratch(sizeof(int) * task.batch() * updates)});
  recipe.launches = {launch_over(
                         task.device, "clear_lists",
                         [=](std::size_t images) { return images * places; }, arguments),
                     launch_over(
                         task.device, "link_updates",
                         [=](std::size_t images) { return images * updates; }, arguments),
                     launch_over(task.device, "apply_updates", output_values(task), arguments)};
  return recipe;
}

Recipe prepare_scan(const Task& task, const Scan& scan) {
  constexpr int shortest_piece = 64;  // Summing it takes less time than a launch.
  const Sizes sizes = Sizes::of_shapes(task.open);
  const int length = task.input().shape.channels;
  const int piece =
      task.device.is_cpu() ? length : std::max(static_cast<int>(std::sqrt(length)), shortest_piece);
  const int pieces = divide_up(length, piece);
  Recipe recipe{with_join(values_source(task, scan.checked), task, scan.join)
                    .define("SPAN", static_cast<int>(scan.span))
                    .define_code("PIECE", sizes.of(piece))
                    .define_code("PIECES", sizes.of(pieces))
                    .text_of("indexing/scan.cl")};
  const std::size_t each = task.output.shape.pixels() * pieces;
  const int group_size = usual_group_size(task.device);
  const PerBatch groups = [=](std::size_t images) { return divide_up(images * each, group_size); };
  const std::vector<Argument> arguments =
      with_arguments(task, {recipe.add_scratch(sizeof(std::int64_t) * task.batch() * each)});
  if (pieces > 1) recipe.launches.push_back({"total_pieces", group_size, groups, arguments});
  recipe.launches.push_back({"scan", group_size, groups, arguments});
  return recipe;
}

Recipe prepare_locate(const Task& task, const Locate& /*locate*/) {
  return each_value(task, values_source(task), "indexing/locate.cl");
}

Recipe prepare_pool_places(const Task& task, const PoolPlaces& pool) {
  return each_value(
      task, values_source(task).define_code("WINDOW", Sizes::of_shapes(task.open).of(pool.window)),
      "indexing/pool_places.cl");
}

}  // namespace

const Algorithm& gather_layer() {
  static const SimpleLayer<Gather> algorithm("gather", prepare_gather);
  return algorithm;
}

const Algorithm& scatter_layer() {
  static const SimpleLayer<Scatter> algorithm("scatter", prepare_scatter);
  return algorithm;
}

const Algorithm& scan_layer() {
  static const SimpleLayer<Scan> algorithm("scan", prepare_scan);
  return algorithm;
}

const Algorithm& locate_layer() {
  static const SimpleLayer<Locate> algorithm("locate", prepare_locate);
  return algorithm;
}

const Algorithm& pool_places_layer() {
  static const SimpleLayer<PoolPlaces> algorithm("pool_places", prepare_pool_places);
  return algorithm;
}

}  // namespace cnn
