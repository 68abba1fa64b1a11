#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "support/files.hpp"

namespace cnn::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  /// What a successful run printed. Throws, with its messages, if the run failed.
  [[nodiscard]] nlohmann::json json() const;
  [[nodiscard]] bool printed(std::string_view text) const;
  /// Whether it ended with `expected_status`, with `text` on standard error.
  [[nodiscard]] bool failed(int expected_status, std::string_view text) const;
};

/// Runs cnn_cifar in `scratch`, through the shell. `environment` is such as "NAME=value".
Outcome run_program(const Scratch& scratch, std::string_view arguments,
                    std::string_view environment = {});

}  // namespace cnn::test
