// Convolves a picture: the smallest use of cnn/convolution.hpp.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "cnn/convolution.hpp"
#include "cnn/error.hpp"
#include "cnn/output_file.hpp"
#include "cnn/picture.hpp"
#include "commands/commands.hpp"

namespace cnn::cli {
namespace {

/// The picture goes through in tiles, so that its size does not matter to the device.
constexpr int tile_side = 256;

PictureKernel find_kernel(const std::string& name) {
  if (name == "edge") return {{3, 3}, {-1, -1, -1, -1, 8, -1, -1, -1, -1}};
  if (name == "sobel-x") return {{3, 3}, {-1, 0, 1, -2, 0, 2, -1, 0, 1}};
  if (name == "sobel-y") return {{3, 3}, {-1, -2, -1, 0, 0, 0, 1, 2, 1}};
  if (!std::filesystem::exists(name)) {
    throw InputError(
        fmt::format("--kernel takes edge, sobel-x, sobel-y or a file; '{}' is none", name));
  }
  return load_picture_kernel(name);
}

/// Weights that sum to zero find changes, which matter in both directions.
bool finds_changes(const PictureKernel& kernel) {
  return std::abs(std::reduce(kernel.weights.begin(), kernel.weights.end(), 0.0)) < 1e-4;
}

int colours_of(const Picture& picture) { return picture.shape.channels < 3 ? 1 : 3; }

/// Past the picture's border, its edge is repeated.
std::size_t pixel_at(const Picture& picture, int y, int x) {
  const auto [channels, height, width] = picture.shape;
  const std::size_t row = std::clamp(y, 0, height - 1);
  return (row * width + std::clamp(x, 0, width - 1)) * channels;
}

void cut_tile(const Picture& picture, int top, int left, const Shape& tile,
              std::vector<float>& values) {
  auto next = values.begin();
  for (int y = top; y < top + tile.height; ++y) {
    for (int x = left; x < left + tile.width; ++x) {
      next = std::copy_n(&picture.pixels[pixel_at(picture, y, x)], tile.channels, next);
    }
  }
}

void paste_tile(const std::vector<float>& values, bool magnitude, int top, int left,
                Picture& picture) {
  const int colours = colours_of(picture);
  const auto to_byte = [&](float value) {
    if (!std::isfinite(value)) throw InputError("the kernel's weights are too large for fp32");
    return std::lround(std::clamp(magnitude ? std::abs(value) : value, 0.F, 255.F));
  };
  for (int y = 0; y < std::min(tile_side, picture.shape.height - top); ++y) {
    for (int x = 0; x < std::min(tile_side, picture.shape.width - left); ++x) {
      const auto pixel = std::span(values).subspan((y * tile_side + x) * colours, colours);
      std::ranges::transform(pixel, &picture.pixels[pixel_at(picture, top + y, left + x)], to_byte);
    }
  }
}

Picture filtered(const Picture& picture, const PictureKernel& kernel, const std::string& device) {
  const int colours = colours_of(picture);
  const conv::Problem problem{
      .input = {colours, tile_side + kernel.size.height - 1, tile_side + kernel.size.width - 1},
      .outputs = colours,
      .window = {.size = kernel.size},
      .groups = colours,
      .source_order = conv::Order::nhwc,
      .result_order = conv::Order::nhwc};
  std::vector<float> filter;
  for (int colour = 0; colour < colours; ++colour) {
    filter.insert(filter.end(), kernel.weights.begin(), kernel.weights.end());
  }
  conv::Convolver convolver(problem, filter, {}, {.device = device});

  Picture output = picture;
  std::vector<float> source(convolver.source_size());
  std::vector<float> result(convolver.result_size());
  for (int top = 0; top < picture.shape.height; top += tile_side) {
    for (int left = 0; left < picture.shape.width; left += tile_side) {
      cut_tile(picture, top - kernel.size.height / 2, left - kernel.size.width / 2, problem.input,
               source);
      convolver.run(source, result);
      paste_tile(result, finds_changes(kernel), top, left, output);
    }
  }
  return output;
}

}  // namespace

ExitStatus run_filter(const Options& options) {
  if (options.output.extension() != ".png" && options.output.extension() != ".PNG") {
    throw InputError(options.output.string() + ": filter writes PNG, so the name must end in .png");
  }
  const PictureKernel kernel = find_kernel(options.kernel);
  cnn::check_outputs(std::array{PlannedOutput{options.output, OutputKind::picture}},
                     std::array<std::filesystem::path, 2>{options.picture, options.kernel},
                     options.force);
  const Picture picture = load_picture(options.picture);
  const DeviceInfo device = find_device(options.session.device);
  save_picture(options.output, filtered(picture, kernel, std::to_string(device.index)));
  fmt::print(stderr, "wrote {}, {}x{} pixels, filtered on {}\n", options.output.string(),
             picture.shape.width, picture.shape.height, device.name);
  return ExitStatus::success;
}

}  // namespace cnn::cli
