#include "commands/drawings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cnn/error.hpp"

namespace cnn::cli {
namespace {

[[noreturn]] void refuse_drawing(const std::string& output, std::string_view cause) {
  throw InputError(fmt::format(
      "--png cannot draw '{}': {}; give its scale with --png-scale BLACK,WHITE, or draw class "
      "scores with --png mask",
      output, cause));
}

}  // namespace

Drawings::Drawings(const Model& model, const TensorInfo& output, const Options& options)
    : name_(output.name), drawing_(options.drawing.value_or(Drawing::automatic)) {
  scale_.bgr = model.preparation().bgr;
  if (const std::vector<float>& ends = options.png_scale; !ends.empty()) {
    scale_ = {{ends.front()}, {ends.back()}, scale_.bgr, /*certain=*/true};
  } else if (const auto bounded = bounded_scale(model, name_)) {
    scale_ = *bounded;
  } else if (is_real(output.type) && is_drawn_as_picture(output.shape, output.type, drawing_)) {
    const bool prepared = !options.dataset.images.empty() || !model.normalisation_is_assumed();
    scale_ = input_scale(model);
    if (!prepared || !scale_.suits(output.shape))
      refuse_drawing(name_, "nothing says which of its values are black and white");
  }
}

void Drawings::save(const HostTensor& tensor, std::span<const std::filesystem::path> paths) const
    try {
  save_drawings(paths, tensor, drawing_, scale_);
} catch (const InputError& error) {
  // No scale mends a file that cannot be written, whose error starts with its name.
  const auto is_about = [&](const std::filesystem::path& path) {
    return std::string_view(error.what()).starts_with(path.string());
  };
  if (std::ranges::any_of(paths, is_about)) throw;
  refuse_drawing(name_, error.what());
}

}  // namespace cnn::cli
