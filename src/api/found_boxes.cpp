#include "api/found_boxes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"
#include "graph/boxes.hpp"
#include "io/file/limits.hpp"

namespace cnn {

FoundBoxes::FoundBoxes(const NamedTensors& outputs, std::size_t images, Extent input,
                       const DetectorRecipe& recipe)
    : images_(images), input_(input), recipe_(&recipe), layout_(decoded_layout(recipe.layout)) {
  for (const auto& [name, tensor] : outputs) outputs_.emplace(name, tensor.as(ValueType::float64));
}

std::span<const double> FoundBoxes::values(const HeadColumns& columns, std::size_t image) const {
  const std::span<const double> all = outputs_.at(columns.output).values<double>();
  return all.subspan(image * (all.size() / images_), all.size() / images_);
}

int FoundBoxes::checked_label(double label) const {
  if (label < 0 || label >= limits::classes || label != std::floor(label)) {
    fail(Missing::detector_head, "read as {}, the model gives the class {}, so its head is another",
         to_string(recipe_->layout.head), label);
  }
  if (const int count = recipe_->classes.count; count > 0 && label >= count)
    fail(Missing::class_names, "the model gives the class {}, and only {} are named", label, count);
  return static_cast<int>(label);
}

std::vector<Detection> FoundBoxes::read(std::size_t image) const {
  const std::span<const double> boxes = values(layout_.boxes, image);
  const auto column = [&](const std::optional<HeadColumns>& own) {
    return [&own, all = own ? values(*own, image) : std::span<const double>()](int row) {
      return own && own->index(row) < std::ssize(all) ? all[own->index(row)] : 0.0;
    };
  };
  const std::optional<HeadColumns> scores = layout_.scores;
  const auto score_of = column(scores);
  const auto label_of = column(layout_.labels);
  const auto validity_of = column(layout_.validity);
  int rows = static_cast<int>(boxes.size()) / layout_.boxes.row_step;
  if (const double count = column(layout_.count)(0); layout_.count && count < rows)
    rows = static_cast<int>(std::max(count, 0.0));

  std::vector<Detection> found;
  for (int row = 0; row < rows; ++row) {
    const auto score = static_cast<float>(score_of(row));
    if (validity_of(row) < 0 || score <= recipe_->options.min_score.value()) continue;
    const double* numbers = &boxes[layout_.boxes.index(row)];
    if (!std::isfinite(score + numbers[0] + numbers[1] + numbers[2] + numbers[3]))
      fail("the model gives a box or a score that is not a finite number");
    if (score > 1.01F) {
      fail(Missing::detector_head,
           "read as {}, the model gives the score {}, so its head is another",
           to_string(recipe_->layout.head), score);
    }
    found.push_back(
        {box_from(numbers, layout_.format, input_), checked_label(label_of(row)), score});
  }
  return found;
}

void FoundBoxes::check_format(std::span<const Detection> found) const {
  if (!layout_.format_is_assumed) return;
  double farthest = 0;
  bool has_area = false;
  bool inside_out = false;
  for (const auto& [box, label, score] : found) {
    farthest = std::max({farthest, std::abs(box.right), std::abs(box.bottom)});
    has_area |= box.width() > 0 && box.height() > 0;
    inside_out |= score > recipe_->shown_score && std::min(box.width(), box.height()) < -1;
  }
  const bool relative = layout_.format.relative;
  std::string_view sign;
  if (inside_out) sign = "one ends before it starts";
  if (!relative && has_area && farthest < 2) sign = "they all lie within two pixels";
  if (relative && farthest > 4.0 * std::max(input_.height, input_.width))
    sign = "one lies far outside the picture";
  if (!sign.empty())
    fail(Missing::box_format, "the model's boxes are not {}, since {}", to_string(layout_.format),
         sign);
}

std::vector<Detection> FoundBoxes::in_picture(std::size_t image, Extent size,
                                              const Placement& placement) const {
  std::vector<Detection> found = read(image);
  check_format(found);
  std::ranges::stable_sort(found, std::greater(), &Detection::score);
  if (const std::optional<int> most = recipe_->options.max_boxes; most && *most < std::ssize(found))
    found.resize(*most);
  // Rounded as a results file has them, so that its mAP is the same.
  const auto undone = [&](double place, const AxisPlacement& axis, int side) {
    const double own = std::round(1000 * axis.in_picture(place)) / 1000 + 0.0;
    return recipe_->clips ? std::clamp<double>(own, 0, side) : own;
  };
  for (auto& [box, label, score] : found) {
    box = {undone(box.left, placement.across, size.width),
           undone(box.top, placement.down, size.height),
           undone(std::max(box.left, box.right), placement.across, size.width),
           undone(std::max(box.top, box.bottom), placement.down, size.height)};
  }
  return found;
}

}  // namespace cnn
