#pragma once

#include <exception>

#include "options.hpp"

namespace cnn::cli {

enum class ExitStatus { success = 0, check_failed = 1, bad_input = 2, device_failure = 3 };

ExitStatus status_of(const std::exception& error);

using Command = ExitStatus (*)(const Options&);

ExitStatus run_classify(const Options& options);
ExitStatus run_detect(const Options& options);
ExitStatus run_model(const Options& options);
ExitStatus run_devices(const Options& options);
ExitStatus run_bench(const Options& options);
ExitStatus run_compare(const Options& options);
ExitStatus run_plan(const Options& options);
ExitStatus run_tune(const Options& options);
ExitStatus run_verify(const Options& options);
ExitStatus run_convert(const Options& options);
ExitStatus run_filter(const Options& options);

}  // namespace cnn::cli
