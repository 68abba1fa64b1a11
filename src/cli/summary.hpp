#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cnn/dataset.hpp"
#include "cnn/results.hpp"
#include "cnn/session.hpp"

namespace cnn::cli {

/// A finished run of the main job.
struct Summary {
  const Session& session;
  const Dataset& dataset;
  const Results& results;
  std::span<const std::string> class_names;
  double setup_seconds = 0;
  bool profiled = false;
  std::optional<std::size_t> mismatches;  ///< With the answer file, if there was one.
};

void print_summary(const Summary& summary);
void print_summary_as_json(const Summary& summary);

}  // namespace cnn::cli
