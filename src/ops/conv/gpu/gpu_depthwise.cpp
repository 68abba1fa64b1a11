#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/gpu/depthwise.hpp"

namespace cnn {
namespace {

class GpuDepthwise final : public Algorithm {
  /// The kernel is unrolled over the whole patch.
  static constexpr int longest_span = 15;

  std::string_view name() const override { return "gpu_depthwise"; }

  std::string obstacle(const Task& task) const override {
    const Convolution* convolution = task.convolution();
    if (!is_depthwise(task)) return "it runs only depthwise convolutions";
    const Extent span = convolution->window.span();
    const Extent stride = convolution->window.stride;
    if (std::max({span.height, span.width, 4 * stride.height, 4 * stride.width}) > longest_span)
      return "the window or its stride is too large";
    return convolution->pooled ? "it does not pool" : "";
  }

  /// Small enough to be a link of a chain.
  static bool is_chained(const Task& task) {
    constexpr std::size_t chained_outputs_per_unit = 4096;
    return task.device.has(Instructions::mma_sync) && task.input().element != Element::f32 &&
           task.output.size() <= chained_outputs_per_unit * task.device.info.compute_units;
  }

  bool suits(const Task& task) const override { return !task.device.is_cpu(); }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {
        {"vector_width", {1, 2, 4, 8}}, {"rows", {1, 2, 4, 7, 8}}, {"columns", {1, 2, 4, 7, 8}}};
  }

  bool allows(const Task& /*task*/, const Settings& settings) const override {
    return settings.at("vector_width") * settings.at("rows") * settings.at("columns") <= 128;
  }

  static std::size_t tiles_per_image(const Task& task, const Settings& settings) {
    const Shape& shape = task.output.shape;
    return std::size_t{1} * divide_up(shape.height, settings.at("rows")) *
           divide_up(shape.width, settings.at("columns")) *
           (task.output.stored_channels() / settings.at("vector_width"));
  }

  /// A large tile reads the least, as long as there are tiles to fill the device.
  Settings guess(const Task& task) const override {
    const std::size_t items_per_unit = is_chained(task) ? ChainLink::group_size / 2 : 512;
    const bool strided = task.convolution()->window.stride != Extent{};
    // A large window's weights take many registers for each lane.
    const bool large = tap_count(task) > 9;
    Settings settings{{"vector_width", large || !task.device.has_many_registers ? 2 : 4},
                      {"rows", large ? 4 : 2},
                      {"columns", strided && !large ? 2 : 4}};
    if (!task.open && (!strided || large) && task.output.shape.width % 4 != 0 &&
        task.output.shape.width % 7 == 0) {
      settings["columns"] = 7;
    }
    const auto too_few = [&] {
      return task.batch() * tiles_per_image(task, settings) <
             items_per_unit * task.device.info.compute_units;
    };
    while (too_few() && settings["rows"] > 1) settings["rows"] /= 2;
    while (too_few() && settings["columns"] > 1)
      settings["columns"] = divide_up(settings["columns"], 2);
    return settings;
  }

  std::optional<ChainLink> as_link(const Task& task, const Settings& settings) const override {
    return ChainLink::of_items(task.batch() * tiles_per_image(task, settings));
  }

  static std::string raw_type(int bytes) {
    if (bytes < 4) return bytes == 1 ? "uchar" : "ushort";
    return bytes == 4 ? "uint" : "uint" + std::to_string(bytes / 4);
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const Window& window = task.convolution()->window;
    Recipe recipe{convolution_source(task, settings)
                      .define("PATCH_WIDTH", (settings.at("columns") - 1) * window.stride.width +
                                                 window.span().width)
                      .define_code("RAW", raw_type(settings.at("vector_width") *
                                                   size_of(task.input().element)))
                      .text_of("conv/gpu/gpu_depthwise.cl")};
    const auto parameters = recipe.add(channel_parameters(task));
    recipe.launches = {launch_over(
        task.device, "convolve",
        [tiles = tiles_per_image(task, settings)](std::size_t images) { return images * tiles; },
        convolution_arguments(task, parameters, {recipe.add(weights_by_tap(task))}))};
    return recipe;
  }
};

}  // namespace

const Algorithm& gpu_depthwise() {
  static const GpuDepthwise algorithm;
  return algorithm;
}

}  // namespace cnn
