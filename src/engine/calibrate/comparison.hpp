#pragma once

#include <optional>
#include <vector>

#include "cnn/calibration_report.hpp"
#include "cnn/head.hpp"
#include "engine/calibrate/simulation.hpp"

namespace cnn {

/// How a classifier's scores are read.
struct ScoreForm {
  Head head = Head::softmax;
  bool are_probabilities = false;  ///< Otherwise logits.
};

/// How far some outputs are from those of fp32.
struct Harm {
  /// As a multiple of what is allowed. It grows with the square of an error, so that the harms of
  /// separate roundings add up.
  double amount = 0;
  std::vector<double> by_image;  ///< Squared errors, which tell the images that suffer most.
  CalibrationReport report;      ///< Without the counts of layers.
};

/// Judges a graph's outputs for a sample of images.
class Comparison {
 public:
  /// With a form, the first output holds a classifier's scores.
  Comparison(const Graph& graph, std::optional<ScoreForm> form, OutputValues exact);

  [[nodiscard]] Harm harm_of(const OutputValues& outputs) const;
  /// The squared error of images that are at these places in the sample.
  [[nodiscard]] double squared_error(const OutputValues& outputs, Simulation::Sample places) const;

 private:
  /// For each channel, then each row and each column, a sum of squares.
  using Slices = std::vector<double>;

  [[nodiscard]] double squared_error(std::size_t output, std::span<const float> values,
                                     Simulation::Sample places) const;
  /// Counts the classes that are kept, and returns the mean divergence of the probabilities.
  double compare_classes(std::span<const float> logits, ScoreForm form,
                         CalibrationReport& report) const;

  std::vector<Shape> shapes_;
  std::optional<ScoreForm> form_;
  OutputValues exact_;
  std::size_t images_;
  std::vector<Slices> signals_;  ///< For each output, as of one image.
};

}  // namespace cnn
