#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "cnn/dataset.hpp"
#include "cnn/results.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// For use before the work starts. Throws an InputError if the name promises a picture, an array or
/// another form that save_predictions() does not write.
void check_predictions_name(const std::filesystem::path& path);

/// The text with each byte that is not UTF-8, as a file's name may hold, spelt as \xFF is.
std::string as_utf8(std::string_view text);

/// Writes CSV or JSON if the name ends so, and otherwise the form of the course's answer.txt.
void save_predictions(const std::filesystem::path& path, const Results& results,
                      const Dataset& dataset, std::span<const std::string> class_names);

/// Writes a float32 .npy array, [image][class].
void save_logits(const std::filesystem::path& path, const Results& results);

}  // namespace cnn
#pragma GCC visibility pop
