#include "ops/base/algorithms.hpp"
#include "ops/conv/block.hpp"

namespace cnn {
namespace {

class GpuSqueezeExcite final : public GroupAlgorithm {
  static constexpr int lanes = 8;
  static constexpr int items = 256;

  std::string_view name() const override { return "gpu_squeeze_excite"; }

  static bool fits(const Task& task) {
    const std::size_t floats = std::max(items * lanes, task.output.stored_channels());
    return task.device.largest_work_group >= items &&
           2 * sizeof(float) * floats <= task.device.local_bytes;
  }

  std::size_t claim(std::span<const Member> layers) const override {
    const auto averages = [](const Task& task) {
      const auto* pooling = task.operation<Pooling>();
      const Shape& map = task.input().shape;
      return pooling != nullptr && pooling->kind == Pooling::Kind::average &&
             task.layer.clamp == Range{} && pooling->window.size == Extent{map.height, map.width} &&
             task.output.shape.pixels() == 1 && pooling->window.padding == Padding{} && fits(task);
    };
    const auto multiplies = [](const Task& task) { return is_pointwise(task) && fits(task); };
    return straight_run(layers, {averages, multiplies, multiplies}) == 3 ? 3 : 0;
  }

  /// Every image reads all the weights, and has only one compute unit to do it.
  bool suits(const Task& task) const override {
    const std::size_t weights = task.members[1].task.convolution()->weights->size() +
                                task.members[2].task.convolution()->weights->size();
    return !task.device.is_cpu() && task.batch() >= task.device.info.compute_units &&
           weights <= task.input().shape.size();
  }

  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    BlockRecipe block(task, {{"vector_width", lanes}, {"items", items}}, Instructions::portable);
    const auto weights_of = [&](const Task& layer) {
      return block.recipe.add(
          weights_in_panels(layer, layer.output.stored_channels(), layer.input().shape.channels));
    };
    const auto arguments =
        block.arguments({weights_of(block.layer(1)), weights_of(block.layer(2))});
    const int widest =
        std::max({task.input().stored_channels(), block.layer(1).output.stored_channels(),
                  task.output.stored_channels()});
    return block.finish(Source(task.device)
                            .define_code("MAP", Sizes::of_maps(task.open).of(task.input()))
                            .define("WIDEST", widest),
                        "conv/gpu/gpu_squeeze_excite.cl",
                        {{"gate", items, std::identity{}, arguments}});
  }
};

}  // namespace

const Algorithm& gpu_squeeze_excite() {
  static const GpuSqueezeExcite algorithm;
  return algorithm;
}

}  // namespace cnn
