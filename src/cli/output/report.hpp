#pragma once

#include <filesystem>

#include "output/summary.hpp"

namespace cnn::cli {

/// Writes the HTML page for a run of the main job.
void save_report(const Options& options, const Summary& summary);

}  // namespace cnn::cli
