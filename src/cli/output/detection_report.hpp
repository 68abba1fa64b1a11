#pragma once

#include "options.hpp"
#include "output/detection_summary.hpp"

namespace cnn::cli {

/// Writes the page that --report names.
void save_detection_report(const Options& options, const DetectionSummary& summary);

}  // namespace cnn::cli
