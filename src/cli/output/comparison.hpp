#pragma once

#include <filesystem>

#include "options.hpp"
#include "output/json.hpp"

namespace cnn::cli {

/// Results of `bench`, from one machine or several, in the form in which --json saves them.
struct Comparison {
  Json results = Json::array();
  Json failures = Json::array();  ///< Runs that gave no result, each with its "error".

  /// Adds a saved file's results, and notes in each which file it came from.
  void merge(const std::filesystem::path& path);

  /// Prints the table or the JSON, and writes the page, as the options ask.
  void publish(const Options& options) const;
};

}  // namespace cnn::cli
