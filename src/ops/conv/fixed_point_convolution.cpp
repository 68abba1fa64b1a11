#include "ops/conv/fixed_point_convolution.hpp"

#include <cstring>

#include "ops/conv/grouped_tile.hpp"

namespace cnn {
namespace {

class WideProducts final : public GroupedTile {
  [[nodiscard]] std::string_view name() const override { return "fixed_point_convolution"; }

  [[nodiscard]] Recipe prepare(const Task& task, const Settings& settings) const override {
    const std::size_t lanes = vector_width(task.device);
    const int inputs = group_inputs(task);
    const int taps = tap_count(task);
    std::vector<std::int16_t> packed(std::size_t{1} * task.output.stored_channels() * taps *
                                     inputs);
    auto next = task.convolution()->weights->begin();
    for (int output = 0; output < task.convolution()->outputs; ++output) {
      for (int input = 0; input < inputs; ++input) {
        for (int tap = 0; tap < taps; ++tap) {
          packed[((output / lanes * taps + tap) * inputs + input) * lanes + output % lanes] =
              static_cast<std::int16_t>(*next++);
        }
      }
    }
    const std::size_t bytes = packed.size() * sizeof(std::int16_t);
    const auto fill = [packed = std::move(packed)](std::span<std::byte> data) {
      std::memcpy(data.data(), packed.data(), data.size());
    };
    return tiled_recipe(task, settings, convolution_source(task, settings),
                        channel_parameters(task), {bytes, fill});
  }
};

/// Puts the launches that make the recipe's second input ahead of its own.
void add_window_sums(const Task& task, Recipe& recipe) {
  using namespace argument;
  const std::size_t pixels = task.input().shape.pixels();
  const std::size_t positions = task.output.shape.pixels();
  const Scratch pixel_sums = recipe.add_scratch(sizeof(int) * task.batch() * pixels);
  const Scratch window_sums = recipe.add_scratch(sizeof(int) * task.batch() * positions);
  for (Launch& launch : recipe.launches) {
    for (Argument& given : launch.arguments) {
      const auto* input = std::get_if<Input>(&given);
      if (input != nullptr && input->index == 1) given = window_sums;
    }
  }
  const auto launch = [&](std::string kernel, std::size_t each, std::vector<Argument> arguments) {
    Launch made = launch_over(
        task.device, std::move(kernel), [each](std::size_t images) { return images * each; },
        std::move(arguments));
    made.source = Source(task.device)
                      .define("INPUT", task.input())
                      .define("OUTPUT", task.output)
                      .define("WINDOW", task.convolution()->window)
                      .text_of("conv/window_sums.cl");
    return made;
  };
  recipe.launches.insert(
      recipe.launches.begin(),
      {launch("sum_pixels", pixels, {Input{}, pixel_sums, ImageCount{}}),
       launch("sum_windows", positions, {pixel_sums, window_sums, ImageCount{}})});
}

}  // namespace

const Algorithm& FixedPointConvolution::wide_products() {
  static const WideProducts algorithm;
  return algorithm;
}

int FixedPointConvolution::window_weight() const {
  return products_ == &wide_products() ? 0 : 128 - filter_zero_;
}

std::string FixedPointConvolution::obstacle(const Task& task) const {
  if (std::string reason = products_->obstacle(task); !reason.empty()) return reason;
  const Convolution& convolution = *task.convolution();
  if (convolution.groups > 1 && window_weight() != 0) {
    return "it takes groups only with a filter whose zero point is 128";
  }
  // Winograd's forms hold their sums in 30 bits, and reckon with no weight below -127.
  const std::size_t length = convolution.weights->size() / convolution.outputs;
  const bool too_long = products_->error_growth() > 1 && length * 255 * 128 >= 1U << 29;
  return too_long ? "its sums are too narrow for so many channels" : "";
}

Recipe FixedPointConvolution::prepare(const Task& task, const Settings& settings) const {
  std::vector<float> weights = *task.convolution()->weights;
  for (float& weight : weights) weight -= static_cast<float>(window_weight());
  Task own = task;
  std::get<Convolution>(own.layer.operation).weights = share(std::move(weights));
  ExactScaling scaling = scaling_;
  scaling.window_weight = window_weight();
  own.exact = std::make_shared<const ExactScaling>(std::move(scaling));
  Recipe recipe = products_->prepare(own, settings);
  if (window_weight() != 0) add_window_sums(task, recipe);
  return recipe;
}

}  // namespace cnn
