#include "cnn/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/fail.hpp"

namespace cnn {
namespace {

std::optional<double> fraction(std::size_t part, std::size_t whole) {
  if (whole == 0) return std::nullopt;
  return static_cast<double>(part) / static_cast<double>(whole);
}

bool ranks_before(std::span<const float> logits, int first, int second) {
  return logits[first] > logits[second] || (logits[first] == logits[second] && first < second);
}

std::size_t rank_of(std::span<const float> logits, int label) {
  std::size_t rank = 0;
  for (int other = 0; other < std::ssize(logits); ++other) {
    if (other != label && !ranks_before(logits, label, other)) ++rank;
  }
  return rank;
}

}  // namespace

void blank_unread(Results& results, const ImageSource& images) {
  constexpr float unknown = std::numeric_limits<float>::quiet_NaN();
  for (const UnreadImage& image : images.unread()) {
    results.predictions.at(image.index) = {no_class, unknown};
    std::ranges::fill(
        std::span(results.logits).subspan(image.index * results.classes, results.classes), unknown);
  }
}

std::vector<Prediction> top_classes(const Results& results, std::size_t image, std::size_t count,
                                    Head head) {
  const Prediction best = results.predictions.at(image);
  if (best.label == no_class) return {};
  const auto logits = results.logits_of(image);
  std::vector<int> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<Prediction> top(std::min(count, order.size()));
  std::ranges::partial_sort(order, order.begin() + std::ssize(top), [&](int first, int second) {
    return ranks_before(logits, first, second);
  });
  for (std::size_t rank = 0; rank < top.size(); ++rank) {
    const int label = order[rank];
    top[rank] = {label, head == Head::sigmoid
                            ? 1 / (1 + std::exp(-logits[label]))
                            : best.confidence * std::exp(logits[label] - logits[best.label])};
  }
  return top;
}

std::optional<double> ClassCounts::precision() const { return fraction(correct, predicted); }
std::optional<double> ClassCounts::recall() const { return fraction(correct, labelled); }

double Metrics::accuracy() const { return fraction(correct, images).value_or(0); }
double Metrics::top_k_accuracy() const { return fraction(in_top_k, images).value_or(0); }

std::size_t Metrics::confused(int label, int predicted) const {
  const auto found = confusion.find({label, predicted});
  return found == confusion.end() ? 0 : found->second;
}

Metrics evaluate(const Results& results, std::span<const int> labels, std::size_t k) {
  if (labels.size() != results.predictions.size()) {
    fail("there are {} predictions for {} labels", results.predictions.size(), labels.size());
  }
  Metrics metrics{.images = labels.size(), .k = std::min(k, results.classes)};
  metrics.classes.resize(results.classes);
  for (std::size_t image = 0; image < labels.size(); ++image) {
    const int label = labels[image];
    const int predicted = results.predictions[image].label;
    if (label < 0 || label >= std::ssize(metrics.classes)) {
      fail("label {}: expected a class from 0 to {}, found {}", image, results.classes - 1, label);
    }
    ++metrics.classes[label].labelled;
    if (predicted == no_class) {
      ++metrics.unread;
      continue;
    }
    ++metrics.classes[predicted].predicted;
    ++metrics.confusion[{label, predicted}];
    if (k > 0 && rank_of(results.logits_of(image), label) < k) ++metrics.in_top_k;
    if (predicted == label) {
      ++metrics.classes[label].correct;
      ++metrics.correct;
    } else {
      metrics.mistakes.push_back(image);
    }
  }
  std::ranges::stable_sort(metrics.mistakes, std::greater(), [&](std::size_t image) {
    return results.predictions[image].confidence;
  });
  return metrics;
}

}  // namespace cnn
