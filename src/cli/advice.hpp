#pragma once

#include <exception>
#include <string>

namespace cnn::cli {

/// The error's message, and the option that would mend it if there is one.
std::string with_advice(const std::exception& error);

}  // namespace cnn::cli
