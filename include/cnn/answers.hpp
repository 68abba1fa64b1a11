#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "cnn/results.hpp"

#pragma GCC visibility push(default)
namespace cnn {

inline constexpr double confidence_tolerance = 0.01;
/// A fraction of the size of an image's largest expected logit, or of 1 if that is less. A logit
/// past 20 times the median size widens only its own bound.
inline constexpr double logit_tolerance = 0.01;

/// The first `count` answers of a course answer file, in either of its forms. Throws an InputError
/// if it has fewer, or a line that cannot be understood.
std::vector<Prediction> read_answers(const std::filesystem::path& path,
                                     std::span<const std::string> class_names, std::size_t count);

/// The images whose class differs from the answer, or whose confidence is past the tolerance.
std::vector<std::size_t> find_mismatches(std::span<const Prediction> predictions,
                                         std::span<const Prediction> answers);

/// Whether the file is a .npy array, which is for read_logits() and not for read_answers().
bool holds_logits(const std::filesystem::path& path);

/// The first `count` rows of a .npy array of floats, [image][class].
std::vector<float> read_logits(const std::filesystem::path& path, std::size_t classes,
                               std::size_t count);

struct LogitMismatch {
  std::size_t image = 0;
  int label = 0;  ///< The first class whose logit differs, or else the class that was expected.
};

/// The images that have a logit past the tolerance, or their largest logit at another class.
std::vector<LogitMismatch> find_logit_mismatches(const Results& results,
                                                 std::span<const float> logits);

}  // namespace cnn
#pragma GCC visibility pop
