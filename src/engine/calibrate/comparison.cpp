#include "engine/calibrate/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace cnn {
namespace {

/// Of an output's root mean square.
constexpr double allowed_error = 0.05;
/// Logits are judged by their probabilities. This bound is for calibration images that are all so
/// easy that those do not move.
constexpr double allowed_logit_error = 0.15;
/// The mean Kullback-Leibler divergence. At this, one or two in 100 clear photos change class.
constexpr double allowed_divergence = 0.015;
constexpr double clear_margin = 0.1;

/// Adds the square of `number(index)`, for each value of one image, to the three slices it is in.
void add_squares(const Shape& shape, std::vector<double>& slices, const auto& number) {
  slices.resize(std::size_t{1} * shape.channels + shape.height + shape.width);
  std::size_t index = 0;
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      double pixel = 0;
      for (int channel = 0; channel < shape.channels; ++channel) {
        const double value = number(index++);
        slices[channel] += value * value;
        pixel += value * value;
      }
      slices[shape.channels + y] += pixel;
      slices[shape.channels + shape.height + x] += pixel;
    }
  }
}

/// The logarithms of each class's probability. A sigmoid also has those of each one's absence.
std::vector<double> log_probabilities(std::span<const float> scores, ScoreForm form) {
  const bool each_alone = form.head == Head::sigmoid || scores.size() == 1;
  std::vector<double> logs(scores.begin(), scores.end());
  if (form.are_probabilities) {
    constexpr double least = std::numeric_limits<float>::epsilon();
    for (double& log : logs) {
      const double probability = std::clamp(log, least, 1 - least);
      log = std::log(each_alone ? probability / (1 - probability) : probability);
    }
  }
  if (each_alone) {
    for (std::size_t index = 0; index < scores.size(); ++index) logs.push_back(-logs[index]);
    for (double& log : logs) log = std::min(log, 0.0) - std::log1p(std::exp(-std::abs(log)));
    return logs;
  }
  const double largest = std::ranges::max(logs);
  double sum = 0;
  for (const double log : logs) sum += std::exp(log - largest);
  for (double& log : logs) log -= largest + std::log(sum);
  return logs;
}

}  // namespace

Comparison::Comparison(const Graph& graph, std::optional<ScoreForm> form, OutputValues exact)
    : form_(form),
      exact_(std::move(exact)),
      images_(exact_.front().size() / graph.shape_of(graph.outputs.front().value).size()) {
  for (std::size_t output = 0; output < exact_.size(); ++output) {
    const Shape shape = shapes_.emplace_back(graph.shape_of(graph.outputs[output].value));
    Slices& signal = signals_.emplace_back();
    for (std::size_t image = 0; image < images_; ++image) {
      add_squares(shape, signal,
                  [&](std::size_t index) { return exact_[output][image * shape.size() + index]; });
    }
    for (double& slice : signal) slice /= static_cast<double>(images_);
  }
}

/// Each slice counts against its own size, so that a detector's boxes do not hide its scores.
double Comparison::squared_error(std::size_t output, std::span<const float> values,
                                 Simulation::Sample places) const {
  const Shape& shape = shapes_[output];
  Slices errors;
  for (const std::size_t place : places) {
    const auto exact = std::span(exact_[output]).subspan(place * shape.size());
    add_squares(shape, errors, [&](std::size_t index) { return values[index] - exact[index]; });
    values = values.subspan(shape.size());
  }
  double worst = 0;
  for (std::size_t slice = 0; const int slices : {shape.channels, shape.height, shape.width}) {
    double sum = 0;
    for (const std::size_t end = slice + slices; slice < end; ++slice) {
      const double signal = signals_[output][slice] * static_cast<double>(places.size());
      // A slice can be no more than lost, which it also is if it holds a NaN.
      if (errors[slice] != 0) sum += errors[slice] < signal ? errors[slice] / signal : 1;
    }
    worst = std::max(worst, sum / slices);
  }
  return worst;
}

double Comparison::squared_error(const OutputValues& outputs, Simulation::Sample places) const {
  double sum = 0;
  for (std::size_t output = 0; output < outputs.size(); ++output)
    sum += squared_error(output, outputs[output], places);
  return sum;
}

double Comparison::compare_classes(std::span<const float> logits, ScoreForm form,
                                   CalibrationReport& report) const {
  const std::size_t size = shapes_.front().size();
  const auto classes = static_cast<std::ptrdiff_t>(std::max<std::size_t>(size, 2));
  double sum = 0;
  for (std::size_t first = 0; first < logits.size(); first += size) {
    std::vector<double> exact = log_probabilities(std::span(exact_[0]).subspan(first, size), form);
    const std::vector<double> found = log_probabilities(logits.subspan(first, size), form);
    double divergence = 0;
    for (std::size_t index = 0; index < exact.size(); ++index)
      divergence += std::exp(exact[index]) * (exact[index] - found[index]);
    // One image that is lost counts for no more than that.
    sum += divergence < 1 ? divergence : 1;

    const auto best = [&](const std::vector<double>& logs) {
      return std::max_element(logs.begin(), logs.begin() + classes) - logs.begin();
    };
    const bool same = !std::isnan(divergence) && best(exact) == best(found);
    std::partial_sort(exact.begin(), exact.begin() + 2, exact.begin() + classes, std::greater{});
    const bool clear = std::exp(exact[0]) - std::exp(exact[1]) >= clear_margin;
    report.same_class += same ? 1 : 0;
    report.clear_images += clear ? 1 : 0;
    report.clear_same_class += clear && same ? 1 : 0;
  }
  return sum / static_cast<double>(images_);
}

Harm Comparison::harm_of(const OutputValues& outputs) const {
  std::vector<std::size_t> places(images_);
  std::iota(places.begin(), places.end(), 0);
  Harm harm{.by_image = std::vector<double>(images_), .report = {.images = images_}};
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    const std::span values(outputs[output]);
    const double squared = squared_error(output, values, places);
    const double allowed = form_ && output == 0 ? allowed_logit_error : allowed_error;
    harm.amount = std::max(harm.amount, squared / (allowed * allowed));
    harm.report.error = std::max(harm.report.error, static_cast<float>(std::sqrt(squared)));
    for (const std::size_t& place : places) {
      harm.by_image[place] +=
          squared_error(output, values.subspan(place * shapes_[output].size()), {&place, 1});
    }
  }
  if (form_) {
    const double divergence = compare_classes(outputs.front(), *form_, harm.report);
    harm.amount = std::max(harm.amount, divergence / allowed_divergence);
  }
  return harm;
}

}  // namespace cnn
