#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/conv/cpu/cpu.hpp"

namespace cnn {
namespace {

class CpuDirect final : public Algorithm {
  /// A job keeps a pointer for each of its rows and taps on the stack.
  static constexpr int most_pointers = 1 << 14;

  std::string_view name() const override { return "cpu_direct"; }

  std::string objection(const Task& task) const override {
    if (std::string reason = objection_to_one_product(task); !reason.empty()) return reason;
    if (tap_count(task) * corner_count(task) > most_pointers / 12) return "the window is too large";
    return objection_to_cpu_form(task);
  }

  std::vector<Layout> reads(const Task& task, int input) const override {
    return narrow_or_channels_last(task, input);
  }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"rows", {1, 2, 3, 4, 6, 8, 12}},
            {"vectors", {1, 2, 3, 4, 6, 8}},
            {"block_tiles", {1, 2, 4, 8, 16, 32}},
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
    const auto [most_rows, vectors] = largest_tile(task);
    // Without VNNI, each vector of bytes takes two registers as shorts.
    const bool widens = task.is_integer() && !task.device.has(Instructions::avx512_vnni);
    const int rows =
        cells <= 16 || widens ? static_cast<int>(std::min<std::size_t>(cells, 4)) : most_rows;
    Settings settings{{"rows", rows},
                      {"vectors", vectors},
                      {"block_tiles", 16},
                      {"slices", 1},
                      {"skip_padding", task.batch() >= 4 * rows && padding_share(task) > 0.1}};

    const auto half_is_idle = [&] { return settings["block_tiles"] / 2UL * rows >= cells; };
    while (half_is_idle()) settings["block_tiles"] /= 2;

    // Enough jobs to keep the cores level: first split the weights, then shrink the blocks.
    const int panels = task.output.stored_channels() / (vectors * task.device.vector_width);
    const auto too_few_jobs = [&] {
      const std::size_t blocks = divide_up(cells, rows * settings["block_tiles"]);
      return blocks * settings["slices"] <
             (blocks == 1 ? 1UL : 4UL) * task.device.info.compute_units;
    };
    while (too_few_jobs() && settings["slices"] < std::min(panels, 16)) settings["slices"] *= 2;
    while ((too_few_jobs() || !allows(task, settings)) && settings["block_tiles"] > 1) {
      settings["block_tiles"] /= 2;
    }
    return settings;
  }

  static Instructions instructions_for(const Task& task) {
    if (task.is_integer()) return integer_instructions(task.device);
    const bool bf16 =
        task.input().element == Element::bf16 && task.device.has(Instructions::avx512_bf16);
    return bf16 ? Instructions::avx512_bf16 : Instructions::portable;
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const Tensor& input = task.input();
    const Instructions instructions = instructions_for(task);
    const int step_channels =
        instructions == Instructions::portable ? 1 : 4 / size_of(input.element);
    const int panel_width = settings.at("vectors") * task.device.vector_width;
    const int panels = divide_up(task.output.stored_channels(), panel_width);

    Recipe recipe{cpu_source(task, settings, instructions)
                      .define("STEP_CHANNELS", step_channels)
                      .define("TAPS", tap_count(task))
                      .define("CORNERS", corner_count(task))
                      .define("SLICE_PANELS", divide_up(panels, settings.at("slices")))
                      .define("IMAGE_GROUP", settings.at("skip_padding") ? settings.at("rows") : 1)
                      .text_of("conv/cpu/cpu_direct.cl"),
                  instructions};
    const auto parameters = recipe.add(channel_parameters(task));
    const auto weights =
        recipe.add(weights_in_panels(task, panel_width, input.shape.channels, step_channels));
    const auto padding = recipe.add(filled_with(
        1UL * input.stored_channels() * size_of(input.element), input.quantisation.zero_point));
    const auto counter = recipe.add(job_counter());
    const std::size_t job_pixels = 1UL * settings.at("rows") * settings.at("block_tiles") *
                                   tap_count(task) * corner_count(task);
    Argument copies = counter;  // Unused without a prologue.
    if (!task.convolution()->prologue.empty()) {
      copies = recipe.add_scratch(task.device.info.compute_units * job_pixels *
                                  input.stored_channels() * size_of(input.element));
    }
    recipe.launches = {launch_on_every_core(
        task.device, convolution_arguments(task, parameters, {weights, padding, counter, copies}))};
    return recipe;
  }
};

}  // namespace

const Algorithm& cpu_direct() {
  static const CpuDirect algorithm;
  return algorithm;
}

}  // namespace cnn
