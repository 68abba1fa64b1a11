// The layers that choose the best of many values, or of many boxes.

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/indexing/values.hpp"

namespace cnn {
namespace {

/// Two merges serve a detector's 65,536 boxes, and three a million scores.
constexpr int merged_at_once = 16;

/// How a row's keys lie between two launches.
struct SortedRuns {
  int runs = 1;
  int room = 1;
  argument::Scratch keys;
  argument::Scratch counts;
};

Recipe prepare_top_k(const Task& task, const TopK& top) {
  using argument::Number;
  const int group_size = sharing_group_size(task.device);
  Recipe recipe{values_source(task)
                    .define("GROUP_SIZE", group_size)
                    .define("FAN_IN", merged_at_once)
                    .define("LARGEST_FIRST", top.largest)
                    .define("HAS_FLOOR", top.floor.has_value())
                    .define("FLOOR", top.floor.value_or(0))
                    .text_of("indexing/top_k.cl")};
  const std::size_t rows = task.output.shape.pixels();
  const auto laid_out = [&](int runs, int length) {
    const int room = std::min(length, top.count);
    const std::size_t all = task.batch() * rows * runs;
    return SortedRuns{runs, room, recipe.add_scratch(sizeof(std::uint64_t) * all * room),
                      recipe.add_scratch(sizeof(int) * all)};
  };
  const auto launch = [&](const char* kernel, const SortedRuns& sorted, std::size_t each,
                          int in_a_group, std::initializer_list<Argument> more) {
    std::vector<Argument> arguments = with_arguments(
        task, {sorted.keys, sorted.counts, Number{sorted.runs}, Number{sorted.room}});
    arguments.insert(arguments.end(), more);
    recipe.launches.push_back(
        {kernel, group_size,
         [=](std::size_t images) { return divide_up(images * rows * each, in_a_group); },
         arguments});
  };

  const int channels = task.input().shape.channels;
  const bool on_cpu = task.device.is_cpu();
  const int length = on_cpu ? channels : std::min(channels, group_size);
  SortedRuns sorted = laid_out(divide_up(channels, length), length);
  launch("sort_runs", sorted, sorted.runs, on_cpu ? 1 : group_size / length, {Number{length}});
  while (sorted.runs > 1) {
    const SortedRuns merged = laid_out(divide_up(sorted.runs, merged_at_once),
                                       sorted.room * std::min(sorted.runs, merged_at_once));
    launch("merge_runs", sorted, std::size_t{1} * sorted.runs * sorted.room, group_size,
           {merged.keys, merged.counts, Number{merged.room}});
    sorted = merged;
  }
  launch("list_channels", sorted, task.output.stored_channels(),
         group_size * run_length(task.device), {});
  return recipe;
}

Recipe prepare_suppression(const Task& task, const Suppression& suppression) {
  const int group_size = sharing_group_size(task.device);
  Recipe recipe{values_source(task)
                    .define("GROUP_SIZE", group_size)
                    .define("OVERLAP", suppression.overlap)
                    .define("CENTRED", suppression.centred)
                    .define("HAS_CLASSES", task.inputs.size() > 2)
                    .text_of("indexing/suppression.cl")};
  const std::size_t kept = task.batch() * task.output.shape.size();
  recipe.launches = {
      {"suppress", group_size,
       [lists = task.output.shape.pixels()](std::size_t images) { return images * lists; },
       with_arguments(task, {recipe.add_scratch(4 * sizeof(float) * kept),
                             recipe.add_scratch(sizeof(int) * kept)})}};
  return recipe;
}

}  // namespace

const Algorithm& top_k_layer() {
  static const SimpleLayer<TopK> algorithm("top_k", prepare_top_k);
  return algorithm;
}

const Algorithm& suppression_layer() {
  static const SimpleLayer<Suppression> algorithm("suppression", prepare_suppression);
  return algorithm;
}

}  // namespace cnn
