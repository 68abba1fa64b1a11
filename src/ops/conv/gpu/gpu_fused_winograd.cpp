#include <cstring>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/conv/winograd.hpp"

namespace cnn {
namespace {

class GpuFusedWinograd final : public Winograd {
  static constexpr int items = 256;
  static constexpr int side = 32;
  static constexpr int depth = 8;
  static constexpr int points = 6;
  static constexpr int planes = points * points;

  std::string_view name() const override { return "gpu_fused_winograd"; }

  std::string obstacle(const Task& task) const override {
    constexpr std::size_t local_bytes = sizeof(float) * depth * (planes * (side + 8) + 4);
    if (task.device.largest_work_group < items || task.device.local_bytes < local_bytes) {
      return "it needs work-groups of 256, and 46 KB of local memory";
    }
    return task.is_integer() ? "it runs only floats" : Winograd::obstacle(task);
  }

  static std::size_t groups(const Task& task, std::size_t images) {
    return divide_up(images * tiles_per_image(task, points), side) *
           divide_up(task.output.stored_channels(), side);
  }

  /// It transforms each patch again for every 32 outputs. From 256 inputs on, that costs more than
  /// the traffic of gpu_winograd's three passes.
  bool suits(const Task& task) const override {
    return !task.device.is_cpu() && cheapest_points(task) == points &&
           task.input().shape.channels >= 16 && task.input().shape.channels <= 128 &&
           groups(task, task.batch()) >= std::size_t{2} * task.device.info.compute_units;
  }

  bool must_win(const Task& task) const override { return !task.device.has_many_registers; }

  SearchSpace search_space(const Task& /*task*/) const override { return {{"ahead", {1, 2, 4}}}; }
  Settings guess(const Task& /*task*/) const override { return {{"ahead", 2}}; }

  /// With a round of zeros at the end, since the kernel reads ahead.
  static Constant weights_by_input(const Task& task) {
    const Constant by_plane = transformed_weights(task, points, side, 1);
    const std::size_t stored = task.input().stored_channels();
    const std::size_t inputs = round_up(task.input().shape.channels, depth);
    const std::size_t panels = divide_up(task.output.stored_channels(), side);
    constexpr std::size_t row_bytes = sizeof(float) * side;
    return {(panels * inputs + depth) * planes * row_bytes,
            [=](std::span<std::byte> packed) {
              std::vector<std::byte> source(by_plane.bytes);
              by_plane.fill(source);
              std::ranges::fill(packed.last(depth * planes * row_bytes), std::byte{});
              for (std::size_t row = 0; row < panels * inputs * planes; ++row) {
                const std::size_t input = row / planes % inputs;
                const std::size_t panel = row / planes / inputs;
                std::memcpy(&packed[row * row_bytes],
                            &source[((panel * planes + row % planes) * stored + input) * row_bytes],
                            row_bytes);
              }
            },
            weights_key(task, "winograd by input")};
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    Recipe recipe{convolution_source(task, settings)
                      .define("VECTOR_WIDTH", 1)
                      .define("POINTS", points)
                      .text_of("conv/gpu/gpu_fused_winograd.cl")};
    const auto parameters = recipe.add(channel_parameters(task));
    recipe.launches = {
        {"convolve", items, [task](std::size_t images) { return groups(task, images); },
         convolution_arguments(task, parameters, {recipe.add(weights_by_input(task))})}};
    return recipe;
  }
};

}  // namespace

const Algorithm& gpu_fused_winograd() {
  static const GpuFusedWinograd algorithm;
  return algorithm;
}

}  // namespace cnn
