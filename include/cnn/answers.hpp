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

/// The first `count` answers of a course answer file, in either of its forms. Throws an InputError
/// if it has fewer, or a line that cannot be understood.
std::vector<Prediction> read_answers(const std::filesystem::path& path,
                                     std::span<const std::string> class_names, std::size_t count);

/// The images whose class differs from the answer, or whose confidence is past the tolerance.
std::vector<std::size_t> find_mismatches(std::span<const Prediction> predictions,
                                         std::span<const Prediction> answers);

}  // namespace cnn
#pragma GCC visibility pop
