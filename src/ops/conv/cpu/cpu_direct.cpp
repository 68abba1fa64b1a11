#include <fmt/format.h>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/bundle.hpp"
#include "ops/conv/cpu/tile.hpp"

namespace cnn {
namespace {

class CpuDirect final : public CpuAlgorithm<> {
  /// A job keeps a pointer for each of its rows and taps on the stack.
  static constexpr int most_pointers = 1 << 14;
  /// The inner loop keeps a pointer for each row in a general register.
  static constexpr int most_rows = 8;

  std::string_view name() const override { return "cpu_direct"; }

  std::string obstacle(const Task& task) const override {
    if (task.convolution() == nullptr) return "it runs only convolutions";
    if (task.convolution()->groups > 1 && is_depthwise(task))
      return "it leaves depthwise layers to others";
    if (tap_count(task) * corner_count(task) > most_pointers / 12) return "the window is too large";
    return obstacle_to_cpu_form(task);
  }

  std::vector<Layout> reads(const Task& task, int input) const override {
    if (task.convolution()->groups > 1) return {channels_last};
    return narrow_or_channels_last(task, input);
  }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"rows", {1, 2, 3, 4, 5, 6, 7, 8, 12}},
            {"vectors", {1, 2, 3, 4, 6, 8}},
            {"block_tiles", {1, 2, 4, 8, 16, most_block_tiles}},
            {"slices", {1, 2, 4, 8, 16}},
            {"skip_padding", {0, 1}}};
  }

  bool allows(const Task& task, const Settings& settings) const override {
    const int rows = settings.at("rows") * settings.at("block_tiles");
    return tile_fits_registers(task.device, settings) &&
           rows * tap_count(task) * corner_count(task) <= most_pointers;
  }

  Settings guess(const Task& task) const override {
    const std::size_t cells = task.batch() * task.output.shape.pixels();
    const auto [fitting_rows, vectors] = fitting_tile(task);
    // Without VNNI, each vector of bytes takes two registers as shorts.
    const bool widens = task.is_integer() && !task.device.has(Instructions::avx512_vnni);
    const int rows = cells <= 16 || widens ? static_cast<int>(std::min<std::size_t>(cells, 4))
                                           : std::min(fitting_rows, most_rows);
    return resized(task,
                   {{"rows", spares_sums(task, rows) ? rows - 1 : rows}, {"vectors", vectors}});
  }

  /// Whether tiles of one row less leave so many fewer rows idle as to be worth another routine.
  static bool spares_sums(const Task& task, int rows) {
    const std::size_t cells = task.batch() * task.output.shape.pixels();
    return !task.open && rows >= 6 &&
           100 * round_up<std::size_t>(cells, rows - 1) < 95 * round_up<std::size_t>(cells, rows);
  }

  Settings resized(const Task& task, const Settings& tile) const override {
    const int rows = tile.at("rows");
    const Tensor& input = task.input();
    Settings settings =
        guess_blocks(task, {rows, tile.at("vectors")},
                     std::size_t{1} * input.stored_channels() * size_of(input.element));
    settings["skip_padding"] = task.batch() >= 4 * rows && padding_share(task) > 0.1;
    while (settings["block_tiles"] > 1 && !allows(task, settings)) settings["block_tiles"] /= 2;
    return settings;
  }

  static Instructions instructions_for(const Task& task) {
    if (task.is_integer()) return integer_instructions(task.device);
    const bool bf16 =
        task.input().element == Element::bf16 && task.device.has(Instructions::avx512_bf16);
    return bf16 ? Instructions::avx512_bf16 : Instructions::portable;
  }

  bool takes_rows(const Settings& settings) const override {
    return settings.at("skip_padding") == 0;
  }

  static Constant bundled_weights(const Task& task, const Bundle& bundle, int panel_width,
                                  int inputs, int step_channels) {
    const int outputs = round_up(task.output.stored_channels(), panel_width);
    const int taps = tap_count(task);
    return packed_weights(task, fmt::format("bundles {} {} {}", panel_width, inputs, step_channels),
                          std::size_t{1} * outputs * taps * inputs, [=](WeightWriter& writer) {
                            for (int panel = 0; panel < outputs; panel += panel_width) {
                              for (int tap = 0; tap < taps; ++tap) {
                                for (int step = 0; step < inputs; step += step_channels) {
                                  for (int output = panel; output < panel + panel_width; ++output) {
                                    for (int input = step; input < step + step_channels; ++input)
                                      bundle.put(writer, output, input, tap);
                                  }
                                }
                              }
                            }
                          });
  }

  /// Whether each cell reads just its own pixel, all of it.
  static bool is_pointwise(const Task& task, const Settings& settings) {
    const Convolution& convolution = *task.convolution();
    return convolution.window == Window{} && !convolution.pooled && convolution.groups == 1 &&
           settings.at("skip_padding") == 0;
  }

  Routine routine(const Task& task, const Settings& settings) const override {
    const Tensor& input = task.input();
    const int bytes = size_of(input.element);
    const int rows = settings.at("rows");
    const int block_tiles = settings.at("block_tiles");
    const int panel_width = settings.at("vectors") * task.device.vector_width;
    const int taps = tap_count(task);
    const Instructions instructions = instructions_for(task);
    const int step_channels = instructions == Instructions::portable ? 1 : 4 / bytes;
    const Bundle bundle(task, panel_width);

    // A picture's few channels take a turn each: unrolled, their loads would crowd out the sums.
    // Any others are padded to whole runs.
    const int inputs = task.convolution()->groups > 1 ? bundle.inputs() : input.shape.channels;
    const bool is_narrow = input.layout != channels_last || inputs <= step_channels;
    const int run = is_narrow ? 1 : 4;
    const int steps = round_up(divide_up(inputs, step_channels), run);

    // Two stages take a quarter of the core's cache.
    const std::size_t stage_bytes = core_cache_bytes(task.device) / 8;
    const std::size_t tap_bytes = std::size_t{1} * steps * step_channels * panel_width * bytes;
    const auto stage_taps = static_cast<int>(std::max<std::size_t>(stage_bytes / tap_bytes, 1));
    const int stage_panels = task.convolution()->pooled ? 1 : std::max(stage_taps / taps, 1);

    const int image_group = settings.at("skip_padding") != 0 ? rows : 1;
    const std::size_t block_rows = std::size_t{1} * block_tiles * rows * corner_count(task);
    const std::size_t copy_bytes = task.convolution()->prologue.empty()
                                       ? 0
                                       : std::size_t{1} * taps * input.stored_channels() * bytes;
    const Sizes sizes = Sizes::of_routine(task);
    Routine made{
        .jobs = block_jobs(task, settings, image_group),
        .parameters = channel_parameters(task),
        .weights = bundled_weights(task, bundle, panel_width, steps * step_channels, step_channels),
        .padding = zero_pixel(task),
        .scratch_bytes = block_rows * (sizeof(float) * panel_width + copy_bytes),
        .instructions = instructions};
    Source source = tile_source(
        task, settings,
        {{"step_channels", step_channels}, {"run", run}, {"most_pointers", most_pointers}}, made);
    source.define_code("STEPS", sizes.of(steps))
        .define_code("STAGE_PANELS", sizes.of(stage_panels));
    if (is_pointwise(task, settings)) {
      const auto parts = static_cast<int>(divide_up(tap_bytes, stage_bytes));
      source.define_code("STAGE_STEPS", sizes.of(round_up(divide_up(steps, parts), run)));
      made.write(task.device, source, "conv/cpu/cpu_pointwise.cl");
    } else {
      source.define_code("STAGE_TAPS", sizes.of(std::min(stage_taps, taps)))
          .define_code("IMAGE_GROUP", sizes.of(image_group))
          .define_code("FIRST_INPUT(output)", bundle.first_input(sizes));
      made.write(task.device, source, "conv/cpu/cpu_direct.cl");
    }
    return made;
  }
};

}  // namespace

const Algorithm& cpu_direct() {
  static const CpuDirect algorithm;
  return algorithm;
}

}  // namespace cnn
