#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/cpu/cpu.hpp"

namespace cnn {
namespace {

/// For a filter that is a whole network. It works on the caller's planes where they lie, since
/// turning them channels-last and back would take longer than its few products.
class CpuPlanar final : public Algorithm {
  static constexpr int most_terms = 128;
  static constexpr int panel = 3;
  static constexpr int vectors = 4;

  std::string_view name() const override { return "cpu_planar"; }

  static int terms_of(const Convolution& convolution) {
    return static_cast<int>(convolution.weights->size()) / convolution.outputs;
  }

  std::string obstacle(const Task& task) const override {
    const Convolution* convolution = task.convolution();
    if (convolution == nullptr || !task.is_between_planes)
      return "it runs only a convolution from a planar input straight to a planar output";
    if (task.input().element != Element::f32 || task.output.element != Element::f32)
      return "it runs only in fp32";
    if (convolution->groups > 1 || convolution->window.stride != Extent{1, 1} ||
        convolution->pooled || !convolution->prologue.empty() || !convolution->epilogue.empty())
      return "it takes no groups, no stride and nothing fused but a clamp";
    if (terms_of(*convolution) > most_terms) return "its window's values would leave the cache";
    return obstacle_to_cpu_form(task);
  }

  /// The maps as the kernel sees them.
  static std::pair<Shape, Shape> shapes_of(const Task& task) {
    const Shape& input = task.input().shape;
    const Shape& output = task.output.shape;
    if (task.convolution()->window != Window{}) return {input, output};
    const auto pixels = static_cast<int>(input.pixels());
    return {{input.channels, 1, pixels}, {output.channels, 1, pixels}};
  }

  bool suits(const Task& task) const override {
    return shapes_of(task).second.width >= 8 * vectors * task.device.vector_width;
  }

  std::vector<Layout> reads(const Task& /*task*/, int /*input*/) const override { return {planar}; }
  std::vector<Layout> writes(const Task& /*task*/) const override { return {planar}; }

  static Constant panels_of(const Task& task) {
    const Convolution& convolution = *task.convolution();
    const std::size_t terms = terms_of(convolution);
    const std::size_t count = round_up(convolution.outputs, panel) * (1 + terms);
    return {sizeof(float) * count,
            [=](std::span<std::byte> data) {
              std::ranges::fill(data, std::byte{});
              for (int output = 0; output < convolution.outputs; ++output) {
                const std::size_t first = output / panel * panel * (1 + terms) + output % panel;
                write_element(Element::f32, data, first, (*convolution.bias)[output]);
                for (std::size_t term = 0; term < terms; ++term) {
                  write_element(Element::f32, data, first + (1 + term) * panel,
                                (*convolution.weights)[output * terms + term]);
                }
              }
            },
            weights_key(task, "planar")};
  }

  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    using namespace argument;
    const Window& window = task.convolution()->window;
    const auto [input, output] = shapes_of(task);
    const Sizes sizes = Sizes::of_maps(task.open);
    Recipe recipe{Source(task.device)
                      .define({{"panel", panel},
                               {"vectors", vectors},
                               {"inputs", input.channels},
                               {"outputs", output.channels},
                               {"window_height", window.size.height},
                               {"window_width", window.size.width},
                               {"dilation_y", window.dilation.height},
                               {"dilation_x", window.dilation.width},
                               {"pad_top", window.padding.top},
                               {"pad_left", window.padding.left}})
                      .define_code("INPUT_HEIGHT", sizes.of(input.height))
                      .define_code("INPUT_WIDTH", sizes.of(input.width))
                      .define_code("OUTPUT_HEIGHT", sizes.of(output.height))
                      .define_code("OUTPUT_WIDTH", sizes.of(output.width))
                      .define("LOW", task.layer.clamp.low)
                      .define("HIGH", task.layer.clamp.high)
                      .text_of("conv/cpu/cpu_planar.cl")};
    const std::size_t tiles = std::size_t{1} * output.height *
                              divide_up(output.width, vectors * task.device.vector_width);
    recipe.launches = {
        launch_over(task.device, "convolve", [tiles](std::size_t images) { return images * tiles; },
                    {Input{}, Output{}, recipe.add(panels_of(task)), ImageCount{}, SizeTable{}})};
    return recipe;
  }
};

}  // namespace

const Algorithm& cpu_planar() {
  static const CpuPlanar algorithm;
  return algorithm;
}

}  // namespace cnn
