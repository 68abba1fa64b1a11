#include <bit>

#include "ops/base/algorithms.hpp"
#include "ops/conv/cpu/cpu.hpp"

namespace cnn {
namespace {

class CpuDepthwise final : public CpuAlgorithm<> {
  /// A tile keeps a pointer for each pixel under it on the stack. 15 x 15 sums of bytes fit a
  /// float.
  static constexpr int largest_side = 15;

  std::string_view name() const override { return "cpu_depthwise"; }

  static int group_width(const Task& task) {
    return task.input().shape.channels / task.convolution()->groups;
  }

  static bool has_narrow_groups(const Task& task) {
    const Convolution* convolution = task.convolution();
    return convolution != nullptr && convolution->groups > 1 && !task.is_integer() &&
           convolution->outputs == task.input().shape.channels &&
           task.device.vector_width % group_width(task) == 0;
  }

  std::string obstacle(const Task& task) const override {
    if (!is_depthwise(task) && !has_narrow_groups(task))
      return "it runs only depthwise convolutions, and in floats groups that lie within a vector";
    const Convolution& convolution = *task.convolution();
    if (convolution.pooled || !convolution.prologue.empty()) return "it takes no pool or prologue";
    const auto& [size, stride, dilation, padding] = convolution.window;
    if (std::max({size.height, stride.width, (size.width - 1) * dilation.width + 1}) > largest_side)
      return "the window is too large";
    return obstacle_to_cpu_form(task);
  }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"columns", {1, 2, 4, 7, 8, 14}}};
  }

  bool allows(const Task& task, const Settings& settings) const override {
    return (task.open || settings.at("columns") <= task.output.shape.width) &&
           2 * settings.at("columns") <= vector_registers(task.device);
  }

  /// Seven or eight sums hide the latency of their products; whichever overlap less.
  Settings guess(const Task& task) const override {
    if (task.open) return {{"columns", 8}};
    const int width = task.output.shape.width;
    if (width < 7) return {{"columns", static_cast<int>(std::bit_floor<unsigned>(width))}};
    return {{"columns", round_up(width, 7) <= round_up(width, 8) ? 7 : 8}};
  }

  static Constant weights_by_vector(const Task& task) {
    const std::size_t lanes = task.device.vector_width;
    const std::size_t taps = tap_count(task);
    const std::size_t columns = task.convolution()->window.size.width;
    const std::size_t inputs = group_width(task);
    return {sizeof(float) * taps * inputs * task.output.stored_channels(),
            [=](std::span<std::byte> packed) {
              std::ranges::fill(packed, std::byte{});
              const Parameters weights =
                  task.is_integer() ? integer_weights(task) : task.convolution()->weights;
              for (std::size_t index = 0; index < weights->size(); ++index) {
                const std::size_t channel = index / taps / inputs;
                const std::size_t row = (channel / lanes * taps + index % taps) / columns;
                const std::size_t vector =
                    (row * inputs + index / taps % inputs) * columns + index % columns;
                write_element(Element::f32, packed, vector * lanes + channel % lanes,
                              (*weights)[index]);
              }
            },
            weights_key(task, "by vector")};
  }

  /// It slices the channels as the pointwise layers around it do.
  static Jobs jobs_of(const Task& task) {
    const int vectors = task.output.stored_channels() / channels_last.channel_multiple;
    const int slices = channel_slices(task, vectors);
    const std::size_t width = task.output.shape.width;
    const std::size_t rows = std::size_t{1} * task.batch() * task.output.shape.height * slices;
    return {1, task.output.shape.pixels(),
            divide_up(rows, 2 * task.device.info.compute_units) * width,
            divide_up(vectors, slices) * channels_last.channel_multiple, width};
  }

  Routine routine(const Task& task, const Settings& settings) const override {
    const Window& window = task.convolution()->window;
    const Sizes sizes = Sizes::of_routine(task);
    Routine made{.jobs = jobs_of(task),
                 .parameters = channel_parameters(task),
                 .weights = weights_by_vector(task),
                 .padding = zero_pixel(task)};
    made.write(task.device,
               convolution_source(task, settings, sizes)
                   .define("WINDOW_WIDTH", window.size.width)
                   .define("GROUP_WIDTH", group_width(task))
                   .define("STRIDE_X", window.stride.width)
                   .define("DILATION_X", window.dilation.width)
                   .define("MAY_BE_NARROW", task.open)
                   .define("MOST_WINDOW_ROWS", largest_side),
               "conv/cpu/cpu_depthwise.cl");
    return made;
  }
};

}  // namespace

const Algorithm& cpu_depthwise() {
  static const CpuDepthwise algorithm;
  return algorithm;
}

}  // namespace cnn
