#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <utility>

#pragma GCC visibility push(default)
namespace cnn {

/// What a calibration chose, and how int8 then compared with fp32 on a sample of its images.
struct CalibrationReport {
  std::size_t layers = 0;        ///< After fusion.
  std::size_t float_layers = 0;  ///< Those that read floats, because int8 would spoil the result.
  std::size_t images = 0;        ///< That were compared.
  float error = 0;               ///< Of the outputs, as a share of their root mean square.

  // These are 0 unless the model is a classifier.
  std::size_t same_class = 0;
  std::size_t clear_images = 0;  ///< Whose two best fp32 probabilities differ by 0.1 or more.
  std::size_t clear_same_class = 0;

  /// Every member but `error`, with its name in JSON and in Python.
  static constexpr std::array counts{
      std::pair{"layers", &CalibrationReport::layers},
      std::pair{"float_layers", &CalibrationReport::float_layers},
      std::pair{"images", &CalibrationReport::images},
      std::pair{"same_class", &CalibrationReport::same_class},
      std::pair{"clear_images", &CalibrationReport::clear_images},
      std::pair{"clear_same_class", &CalibrationReport::clear_same_class}};

  bool operator==(const CalibrationReport&) const = default;
};

/// One line for people.
std::string to_string(const CalibrationReport& report);

}  // namespace cnn
#pragma GCC visibility pop
