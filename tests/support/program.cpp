#include "support/program.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "support/shell.hpp"

namespace cnn::test {

nlohmann::json Outcome::json() const {
  if (status != 0) throw std::runtime_error(fmt::format("status {}: {}", status, err));
  return nlohmann::json::parse(out);
}

bool Outcome::printed(std::string_view text) const { return out.find(text) != std::string::npos; }

bool Outcome::failed(int expected_status, std::string_view text) const {
  const bool as_expected = status == expected_status && err.find(text) != std::string::npos;
  if (!as_expected) MESSAGE(fmt::format("status {}: {}", status, err));
  return as_expected;
}

Outcome run_program(const Scratch& scratch, std::string_view arguments,
                    std::string_view environment) {
  // A command in place of this build's program, such as "wine cnn_cifar.exe".
  const char* other = std::getenv("CNN_CIFAR_TEST_PROGRAM");
  const std::string command =
      fmt::format("cd '{}' && {} {} >.out 2>.err {}", scratch.folder().string(), environment,
                  other != nullptr ? other : "'" CNN_PROGRAM "'", arguments);
  const int status = run_shell(command);
  std::string errors = read_file(scratch / ".err");
  if (other != nullptr) std::ranges::replace(errors, '\\', '/');  // Windows's paths.
  return {status, read_file(scratch / ".out"), errors};
}

}  // namespace cnn::test
