#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <string>

namespace cnn::test {

/// Returns the exit status as a shell gives it: for a signal, 128 more than its number.
inline int run_shell(const std::string& command) {
  const int result = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  return WIFEXITED(result) ? WEXITSTATUS(result) : 128 + WTERMSIG(result);
}

}  // namespace cnn::test
