#pragma once

#include "commands/commands.hpp"

namespace cnn::cli {

/// `verify --all`: a report on the device that names no user, host or file.
ExitStatus verify_all(const Options& options);

}  // namespace cnn::cli
