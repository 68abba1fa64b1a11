#include "cnn/answers.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cnn/images.hpp"
#include "core/file_error.hpp"
#include "io/file/npy.hpp"
#include "io/file/text.hpp"
#include "io/labels/class_names.hpp"

namespace cnn {
namespace {

constexpr std::string_view answer_start = "image";

/// Removes the number before the next colon from `text`, if that is a number.
std::optional<int> take_number(std::string_view& text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto number = parse_number<int>(trim(text.substr(0, colon)));
  if (number) text.remove_prefix(colon + 1);
  return number;
}

/// Takes "Image 0007 : 6 : frog 0.86", or the older "Image 0007: frog 0.86".
Prediction parse_answer(std::string_view line, std::size_t image, const ClassIndex& classes) {
  std::string_view rest = line.substr(answer_start.size());
  const auto index = take_number(rest);
  const auto number = take_number(rest);
  const std::size_t gap = rest.find_last_of(" \t");
  const auto confidence = parse_number<float>(rest.substr(gap + 1));
  if (!index || gap == std::string_view::npos || !confidence) {
    fail(R"(expected an answer like "Image 0007 : 6 : frog 0.86", found {})", excerpt(line));
  }
  if (std::cmp_not_equal(*index, image)) fail("expected image {}, found image {}", image, *index);
  const std::string_view name = trim(rest.substr(0, gap));
  if (!number) return {classes.parse(name), *confidence};
  if (*number == no_class) return {no_class, *confidence};
  if (classes.contradicts(name, *number)) fail("{} is not class {}", excerpt(name), *number);
  return {classes.checked(*number), *confidence};
}

/// That of the largest, unless it is an outlier such as a masked class's -1e9.
float size_of_logits(std::span<const float> logits) {
  std::vector<float> sizes;
  for (const float logit : logits) {
    if (std::isfinite(logit) && logit != 0) sizes.push_back(std::abs(logit));
  }
  if (sizes.empty()) return 1;
  std::ranges::sort(sizes);
  return std::max(std::min(sizes.back(), 20 * sizes[(sizes.size() - 1) / 2]), 1.F);
}

std::optional<int> differing_class(std::span<const float> expected, std::span<const float> found) {
  const float usual = size_of_logits(expected);
  for (int label = 0; label < std::ssize(expected); ++label) {
    const float scale =
        std::isfinite(expected[label]) ? std::max(usual, std::abs(expected[label])) : 0;
    const bool agrees = expected[label] == found[label] ||
                        std::abs(expected[label] - found[label]) <= logit_tolerance * scale;
    if (!agrees) return label;
  }
  const auto best = std::ranges::max_element(expected) - expected.begin();
  if (best == std::ranges::max_element(found) - found.begin()) return std::nullopt;
  return static_cast<int>(best);
}

}  // namespace

std::vector<Prediction> read_answers(const std::filesystem::path& path,
                                     std::span<const std::string> class_names, std::size_t count) {
  const ClassIndex classes(class_names);
  std::vector<Prediction> answers;
  for (const Line& line : read_lines(InputFile(path))) {
    const std::string text = fmt::to_string(fmt::join(split_cells(line.text, '\t'), " "));
    // Other lines, such as the accuracy, cannot hide an answer: every image must have its own.
    if (!lower_case(text).starts_with(fmt::format("{} ", answer_start))) continue;
    answers.push_back(within(fmt::format("{}: {}", path.string(), line.place()),
                             [&] { return parse_answer(text, answers.size(), classes); }));
  }
  if (answers.size() < count) {
    fail(R"({}: expected answers for {} images, found {} lines that start with "Image")",
         path.string(), count, answers.size());
  }
  answers.resize(count);
  return answers;
}

std::vector<std::size_t> find_mismatches(std::span<const Prediction> predictions,
                                         std::span<const Prediction> answers) {
  if (answers.size() != predictions.size()) {
    fail("there are {} answers for {} predictions", answers.size(), predictions.size());
  }
  std::vector<std::size_t> mismatches;
  for (std::size_t image = 0; image < predictions.size(); ++image) {
    const float difference = std::abs(predictions[image].confidence - answers[image].confidence);
    const bool agrees =
        predictions[image].label == answers[image].label && difference <= confidence_tolerance;
    if (!agrees) mismatches.push_back(image);
  }
  return mismatches;
}

bool holds_logits(const std::filesystem::path& path) { return is_npy(InputFile(path)); }

std::vector<float> read_logits(const std::filesystem::path& path, std::size_t classes,
                               std::size_t count) {
  const InputFile file(path);
  if (!is_npy(file)) fail("{}: it is not a .npy array", file.name());
  NpyHeader array = read_npy_header(file);
  const std::string found = array.describe();
  if (array.dimensions == std::vector{classes}) array.dimensions = {1, classes};
  if (array.kind != 'f' || array.values_per_row() != classes || array.rows() < count) {
    fail("{}: expected logits as floats [{} or more, {}], found {}", file.name(), count, classes,
         found);
  }
  return read_npy_numbers<float>(file, array, count);
}

std::vector<LogitMismatch> find_logit_mismatches(const Results& results,
                                                 std::span<const float> logits) {
  if (logits.size() != results.logits.size()) {
    fail("there are {} expected logits for {}", logits.size(), results.logits.size());
  }
  std::vector<LogitMismatch> mismatches;
  for (std::size_t image = 0; image < results.predictions.size(); ++image) {
    const auto expected = logits.subspan(image * results.classes, results.classes);
    if (const auto label = differing_class(expected, results.logits_of(image)))
      mismatches.push_back({image, *label});
  }
  return mismatches;
}

}  // namespace cnn
