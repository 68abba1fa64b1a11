#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cnn/head.hpp"
#include "cnn/images.hpp"
#include "cnn/results.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// Gives each image that its source could not read no_class, and NaN for its confidence and logits.
/// Session and Team do so themselves.
void blank_unread(Results& results, const ImageSource& images);

/// The `count` likeliest classes of an image, best first, with the probabilities that `head` gives
/// them. An image that was not read has none.
std::vector<Prediction> top_classes(const Results& results, std::size_t image, std::size_t count,
                                    Head head = Head::softmax);

/// How many images a class was given to.
struct ClassCounts {
  std::size_t labelled = 0;
  std::size_t predicted = 0;
  std::size_t correct = 0;

  /// Empty if the class was never predicted.
  [[nodiscard]] std::optional<double> precision() const;
  /// Empty if no image has the label.
  [[nodiscard]] std::optional<double> recall() const;
};

/// How predictions compare with labels.
struct Metrics {
  std::size_t images = 0;
  std::size_t correct = 0;
  std::size_t k = 0;
  std::size_t in_top_k = 0;  ///< Images whose label is among their k likeliest classes.
  std::vector<ClassCounts> classes;
  /// Images for each (label, predicted class) that occurs.
  std::map<std::pair<int, int>, std::size_t> confusion;
  std::vector<std::size_t> mistakes;  ///< The images that got a wrong class, most confident first.
  std::size_t unread = 0;  ///< Images with no_class. They count as wrong, and are in no confusion.

  [[nodiscard]] double accuracy() const;
  [[nodiscard]] double top_k_accuracy() const;
  [[nodiscard]] std::size_t confused(int label, int predicted) const;
};

/// Takes one label for each image. Ties between logits go to the lowest class, in top-k too.
/// With a `k` of 0 it reads no logits.
Metrics evaluate(const Results& results, std::span<const int> labels, std::size_t k = 5);

}  // namespace cnn
#pragma GCC visibility pop
