#include <bit>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

class PoolingLayer final : public Algorithm {
  std::string_view name() const override { return "pooling"; }

  std::string obstacle(const Task& task) const override {
    return task.operation<Pooling>() != nullptr ? "" : "it runs only pooling layers";
  }

  static int lanes_of_vector(const Task& task) {
    return task.device.is_cpu() ? vector_width(task.device)
                                : std::min(piece_bytes / size_of(task.input().element), 8);
  }

  static std::size_t vectors_per_image(const Task& task) {
    return task.output.shape.pixels() * task.output.stored_channels() / lanes_of_vector(task);
  }

  static int group_size(const Task& task) {
    const std::size_t fit = task.device.local_bytes / (sizeof(float) * lanes_of_vector(task));
    return static_cast<int>(std::bit_floor(
        std::min<std::size_t>({256, fit, std::size_t{1} * task.device.largest_work_group})));
  }

  /// The taps that are unrolled.
  static int block_of(const Task& task, int parts) {
    if (task.open) return 4;
    const Pooling& pooling = *task.operation<Pooling>();
    const int own_taps = divide_up(pooling.window.size.area(), parts);
    return own_taps <= (pooling.kind == Pooling::Kind::max ? 32 : 16) ? own_taps : 8;
  }

  bool reads_any_part() const override { return true; }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"parts", {1, 2, 4, 8, 16, 32, 64, 128, 256}}};
  }

  bool allows(const Task& task, const Settings& settings) const override {
    const int parts = settings.at("parts");
    // A window that makes one pixel grows with an open map.
    const bool is_large = 4 * parts <= task.operation<Pooling>()->window.size.area() ||
                          (task.open && task.output.shape.pixels() == 1 && parts <= 32);
    return parts == 1 || (parts <= group_size(task) && is_large);
  }

  /// On a GPU, a window is shared out until every compute unit has its fill of work-items.
  Settings guess(const Task& task) const override {
    constexpr std::size_t items_per_unit = 1024;
    int parts = 1;
    while (!task.device.is_cpu() && allows(task, {{"parts", 2 * parts}}) &&
           (!task.open || (task.output.shape.pixels() == 1 && parts < 32)) &&
           task.batch() * vectors_per_image(task) * parts <
               items_per_unit * task.device.info.compute_units) {
      parts *= 2;
    }
    return {{"parts", parts}};
  }

  std::optional<ChainLink> as_link(const Task& task, const Settings& settings) const override {
    const int parts = settings.at("parts");
    if (group_size(task) != ChainLink::group_size) return {};
    ChainLink link = ChainLink::of_items(task.batch() * vectors_per_image(task) * parts);
    if (parts > 1)
      link.local_bytes =
          static_cast<int>(sizeof(float)) * lanes_of_vector(task) * ChainLink::group_size;
    return link;
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const Pooling& pooling = *task.operation<Pooling>();
    const int parts = settings.at("parts");
    const int lanes = std::max(group_size(task) / parts, 1);
    const std::size_t vectors = vectors_per_image(task);
    const Sizes sizes = Sizes::of_shapes(task.open);
    Recipe recipe = simple_recipe(task, "pooling",
                                  simple_source(task)
                                      .define(settings)
                                      .define("VECTOR_WIDTH", lanes_of_vector(task))
                                      .define("LANES", lanes)
                                      .define("BLOCK", block_of(task, parts))
                                      .define_code("WINDOW", sizes.of(pooling.window))
                                      .define("ADDS", pooling.kind != Pooling::Kind::max)
                                      .define("AVERAGE", pooling.kind == Pooling::Kind::average),
                                  [vectors](std::size_t images) { return images * vectors; });
    if (parts == 1) return recipe;
    recipe.launches.front().group_size = lanes * parts;
    recipe.launches.front().groups = [=](std::size_t images) {
      return divide_up(images * vectors, lanes);
    };
    return recipe;
  }
};

}  // namespace

const Algorithm& pooling_layer() {
  static const PoolingLayer algorithm;
  return algorithm;
}

}  // namespace cnn
