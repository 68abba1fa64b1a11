#pragma once

#include "commands/commands.hpp"

namespace cnn::cli {

/// Fills `options` and returns the command to run, or null after printing help or the version.
/// Throws an InputError for bad usage.
Command parse_arguments(int argc, char** argv, Options& options);

}  // namespace cnn::cli
