#pragma once

#include <filesystem>

#include "output/summary.hpp"

namespace cnn::cli {

/// Writes the run's timeline as Chrome trace JSON: a process for each device, a thread for each
/// queue.
void save_trace(const std::filesystem::path& path, const Summary& summary);

}  // namespace cnn::cli
