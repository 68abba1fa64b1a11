#include "ops/conv/winograd.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/arithmetic.hpp"
#include "ops/conv/convolution.hpp"

namespace cnn {
namespace {

using Coefficients = std::array<float, 3>;

/// How each point mixes three taps. For integers the shares are made whole, by 2 or by 30.
std::vector<Coefficients> weight_transform(int points, bool integer) {
  if (points == 3) return {{0, 1, 0}, {0, -1, 1}, {1, -1, 0}};
  if (integer && points == 4) return {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}};
  if (integer) return {{15, 0, 0}, {-5, -5, -5}, {5, -5, 5}, {1, 2, 4}, {-4, 2, -1}, {0, 0, 15}};
  if (points == 4) return {{1, 0, 0}, {.5, .5, .5}, {.5, -.5, .5}, {0, 0, 1}};
  return {{1.F / 4, 0, 0},
          {-1.F / 6, -1.F / 6, -1.F / 6},
          {-1.F / 6, 1.F / 6, -1.F / 6},
          {1.F / 24, 1.F / 12, 1.F / 6},
          {1.F / 24, -1.F / 12, 1.F / 6},
          {0, 0, 1}};
}

using Panel = std::vector<float>;

void mix(const Coefficients& shares, std::span<const Panel, 3> parts, Panel& mixed) {
  for (std::size_t index = 0; index < mixed.size(); ++index) {
    mixed[index] =
        shares[0] * parts[0][index] + shares[1] * parts[1][index] + shares[2] * parts[2][index];
  }
}

/// Fills a panel for each tap, as [x][y].
void gather_taps(const Task& task, const Parameters& weights, int first_output, int width,
                 std::array<Panel, 9>& taps) {
  const std::size_t inputs = task.input().shape.channels;
  const int outputs = std::clamp(task.convolution()->outputs - first_output, 0, width);
  for (Panel& tap : taps) tap.assign(std::size_t{1} * task.input().stored_channels() * width, 0);
  for (std::size_t input = 0; input < inputs; ++input) {
    for (int output = 0; output < outputs; ++output) {
      const float* filter = &(*weights)[((first_output + output) * inputs + input) * 9];
      for (int tap = 0; tap < 9; ++tap) {
        taps[tap % 3 * 3 + tap / 3][input * width + output] = filter[tap];
      }
    }
  }
}

/// Writes whole numbers as shorts, with those of two neighbouring inputs side by side.
void write_in_pairs(const Panel& panel, std::size_t width, std::byte* packed) {
  for (std::size_t row = 0; row < panel.size(); row += 2 * width) {
    for (std::size_t at = row; at < row + width; ++at, packed += 2 * sizeof(std::int16_t)) {
      const std::array pair{static_cast<std::int16_t>(panel[at]),
                            static_cast<std::int16_t>(panel[at + width])};
      std::memcpy(packed, pair.data(), sizeof pair);
    }
  }
}

}  // namespace

std::string Winograd::obstacle(const Task& task) const {
  if (std::string reason = obstacle_to_one_product(task); !reason.empty()) return reason;
  const Window& window = task.convolution()->window;
  if (window.size != Extent{3, 3} || window.stride != Extent{} || window.dilation != Extent{}) {
    return "it needs a 3x3 window with a stride and a dilation of 1";
  }
  return task.convolution()->meets_infinity ? "it would spread an infinity over a whole tile" : "";
}

std::vector<int> Winograd::possible_points(const Task& task) {
  const Shape& input = task.input().shape;
  if (!task.open && input.height <= 2 && input.width <= 2 && task.convolution()->window == same_3x3)
    return {3};
  return {4, 6};
}

int Winograd::cheapest_points(const Task& task) {
  return std::ranges::min(possible_points(task), {}, [&](int points) {
    return tiles_per_image(task, points) * points * points;
  });
}

std::size_t Winograd::tiles_per_image(const Task& task, int points) {
  const int cells = (points == 6 ? 4 : 2) / (task.convolution()->pooled ? 2 : 1);
  const Shape& output = task.output.shape;
  return std::size_t{1} * divide_up(output.height, cells) * divide_up(output.width, cells);
}

int Winograd::patch_words(const Task& task) {
  return task.input().stored_channels() / (task.is_integer() ? 2 : 1);
}

Constant Winograd::transformed_weights(const Task& task, int points, int panel_width,
                                       int group_panels) {
  const std::size_t panel_size = std::size_t{1} * task.input().stored_channels() * panel_width;
  const std::size_t panel_bytes = sizeof(float) * patch_words(task) * panel_width;
  const int panels = round_up(divide_up(task.output.stored_channels(), panel_width), group_panels);
  const int planes = points * points;

  const auto fill = [=](std::span<std::byte> packed) {
    const std::vector<Coefficients> transform = weight_transform(points, task.is_integer());
    const Parameters weights =
        task.is_integer() ? integer_weights(task) : task.convolution()->weights;
    std::array<Panel, 9> taps;
    std::array columns{Panel(panel_size), Panel(panel_size), Panel(panel_size)};
    Panel mixed(panel_size);
    for (int panel = 0; panel < panels; ++panel) {
      gather_taps(task, weights, panel * panel_width, panel_width, taps);
      for (int plane = 0; plane < planes; ++plane) {
        for (int x = 0; x < 3 && plane % points == 0; ++x) {
          mix(transform[plane / points], std::span<const Panel, 3>(&taps[3 * x], 3), columns[x]);
        }
        mix(transform[plane % points], columns, mixed);
        const std::size_t place =
            (panel / group_panels * planes + plane) * group_panels + panel % group_panels;
        if (task.is_integer()) {
          write_in_pairs(mixed, panel_width, &packed[place * panel_bytes]);
        } else {
          std::memcpy(&packed[place * panel_bytes], mixed.data(), panel_bytes);
        }
      }
    }
  };
  return {panel_bytes * panels * planes, fill,
          weights_key(task, fmt::format("winograd {} {} {}", points, panel_width, group_panels))};
}

}  // namespace cnn
