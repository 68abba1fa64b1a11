#pragma once

#include "commands/commands.hpp"

namespace cnn::cli {

/// Fills `options` and returns the command to run, or null after printing help or the version.
/// The first argument is the program's name. Throws an InputError for bad usage.
Command parse_arguments(const std::vector<std::string>& arguments, Options& options);

}  // namespace cnn::cli
