#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <set>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_easy_font.h>
#pragma GCC diagnostic pop

#include "cnn/detection_files.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "io/labels/box_dataset.hpp"

namespace cnn {
namespace {

using BoxColour = std::array<std::uint8_t, 3>;

constexpr int caption_rows = 11;

/// What the font has of the text, which is ASCII.
std::string drawable_letters(std::string_view text) {
  constexpr std::size_t longest = 60;
  utf8proc_uint8_t* bare = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bare,
                   static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_STRIPMARK));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(bare, std::free);
  std::string letters = size < 0 ? std::string(text) : std::string(bare, bare + size);
  std::erase_if(letters, [](unsigned char letter) { return letter < ' ' || letter > '~'; });
  return letters.substr(0, longest);
}

void fill_box(Picture& picture, const Box& box, BoxColour colour) {
  const auto within_side = [](double place, int side) {
    return static_cast<std::size_t>(std::lround(std::clamp<double>(place, 0, side)));
  };
  const auto [channels, height, width] = picture.shape;
  for (std::size_t y = within_side(box.top, height); y < within_side(box.bottom, height); ++y) {
    for (std::size_t x = within_side(box.left, width); x < within_side(box.right, width); ++x)
      std::ranges::copy(colour, &picture.pixels[(y * width + x) * channels]);
  }
}

/// Above the box, or inside it where the picture ends.
void draw_caption(Picture& picture, const Box& box, const DrawnBox& own, double unit) {
  std::string letters = drawable_letters(own.caption);
  if (letters.empty()) return;
  const double width = (stb_easy_font_width(letters.data()) + 2) * unit;
  const double height = caption_rows * unit;
  const double left = std::round(std::max(std::min(box.left, picture.shape.width - width), 0.0));
  const double top = std::round(box.top >= height ? box.top - height : box.top);
  fill_box(picture, {left, top, left + width, top + height}, own.colour);

  const auto [red, green, blue] = own.colour;
  const BoxColour ink = 3 * red + 6 * green + blue > 1400 ? BoxColour{} : BoxColour{255, 255, 255};
  // A stroke is four corners, each of which starts with its x and its y.
  constexpr std::size_t most_strokes_of_a_letter = 16;
  std::vector<std::array<float, 16>> strokes(letters.size() * most_strokes_of_a_letter);
  strokes.resize(stb_easy_font_print(1, 1, letters.data(), nullptr, strokes.data(),
                                     static_cast<int>(strokes.size() * sizeof(strokes[0]))));
  for (const auto& stroke : strokes) {
    fill_box(picture,
             {left + stroke[0] * unit, top + stroke[1] * unit, left + stroke[8] * unit,
              top + stroke[9] * unit},
             ink);
  }
}

/// Hues a golden angle apart, so that near classes differ most.
BoxColour colour_of_class(int label) {
  const double hue = std::fmod(label * 0.618034, 1.0) * 6;
  const auto level = [&](double offset) {
    const double turned = std::fmod(hue + offset, 6.0);
    return static_cast<std::uint8_t>(240 -
                                     210 * std::clamp(std::min(turned, 4 - turned), 0.0, 1.0));
  };
  return {level(5), level(3), level(1)};
}

}  // namespace

Picture on_white(const Picture& picture) {
  const auto [channels, height, width] = picture.shape;
  if (channels < 1 || channels > 4 || picture.pixels.size() != picture.shape.size())
    fail("{} bytes are not a {} picture", picture.pixels.size(), to_string(picture.shape));
  if (channels == 3) return picture;
  Picture flat{{3, height, width}};
  flat.pixels.reserve(flat.shape.size());
  for (std::size_t at = 0; at < picture.pixels.size(); at += channels) {
    const int alpha = channels % 2 == 0 ? picture.pixels[at + channels - 1] : 255;
    for (int colour = 0; colour < 3; ++colour) {
      const int level = picture.pixels[at + (channels > 2 ? colour : 0)];
      flat.pixels.push_back(255 - ((255 - level) * alpha + 127) / 255);
    }
  }
  return flat;
}

Picture with_boxes(const Picture& picture, std::span<const DrawnBox> boxes, int longest) {
  const auto [channels, own_height, own_width] = picture.shape;
  const double scale = std::min(1.0 * longest / std::max(own_height, own_width), 1.0);
  const double height = std::max(std::round(own_height * scale), 1.0);
  const double width = std::max(std::round(own_width * scale), 1.0);
  Picture canvas =
      stretched(on_white(picture), {static_cast<int>(height), static_cast<int>(width)});
  const double unit = std::max(std::round((height + width) / 900), 1.0);
  const double line = unit + 1;
  for (const DrawnBox& own : boxes) {
    const auto across = [&](double x) { return std::clamp(x * scale, 0.0, width); };
    const auto down = [&](double y) { return std::clamp(y * scale, 0.0, height); };
    const Box box{across(own.box.left), down(own.box.top), across(own.box.right),
                  down(own.box.bottom)};
    fill_box(canvas, {box.left, box.top, box.right, box.top + line}, own.colour);
    fill_box(canvas, {box.left, box.bottom - line, box.right, box.bottom}, own.colour);
    fill_box(canvas, {box.left, box.top, box.left + line, box.bottom}, own.colour);
    fill_box(canvas, {box.right - line, box.top, box.right, box.bottom}, own.colour);
    draw_caption(canvas, box, own, unit);
  }
  return canvas;
}

DrawnBox drawn(const Detection& detection, const Detections& detections) {
  std::string name = drawable_letters(detections.name_of(detection.label));
  if (name.find_first_not_of(' ') == std::string::npos) name = std::to_string(detection.label);
  return {detection.box, colour_of_class(detection.label),
          fmt::format("{} {:.0f}%", name, 100 * detection.score)};
}

std::vector<DrawnBox> drawn(const DetectedPicture& picture, const Detections& detections) {
  std::vector<DrawnBox> boxes;
  for (const Detection& found : detections.shown_in(picture))
    boxes.push_back(drawn(found, detections));
  std::ranges::reverse(boxes);
  return boxes;
}

std::vector<std::filesystem::path> drawing_paths(const std::filesystem::path& folder,
                                                 std::span<const std::filesystem::path> pictures) {
  if (std::ranges::any_of(pictures, &std::filesystem::path::empty))
    fail("only pictures that were read from files can be drawn");
  std::vector<std::filesystem::path> paths;
  for (const std::string& name : short_names(pictures))
    paths.push_back(folder / std::filesystem::path(name + ".png").relative_path());
  return paths;
}

std::vector<PlannedOutput> planned_drawings(std::span<const std::filesystem::path> paths) {
  std::set<std::filesystem::path> absent;
  std::vector<PlannedOutput> planned;
  for (const std::filesystem::path& path : paths) {
    std::filesystem::path first = path;
    std::error_code ignored;
    while (first.has_parent_path() && !exists(first.parent_path(), ignored))
      first = first.parent_path();
    if (first == path || absent.insert(first).second)
      planned.push_back({first, OutputKind::picture});
  }
  return planned;
}

void save_drawings(std::span<const std::filesystem::path> paths, const Detections& detections) {
  if (paths.size() != detections.pictures.size())
    fail("there are {} pictures, but {} names for their drawings", detections.pictures.size(),
         paths.size());
  parallel_for(paths.size(), [&](std::size_t place) {
    const DetectedPicture& picture = detections.pictures[place];
    if (!picture.error.empty()) return;
    std::error_code left_to_the_output_file;
    create_directories(paths[place].parent_path(), left_to_the_output_file);
    save_picture(paths[place], with_boxes(load_picture(picture.file), drawn(picture, detections)));
  });
}

}  // namespace cnn
