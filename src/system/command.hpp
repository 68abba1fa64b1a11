#pragma once

#include <cstdio>
#include <string>
#include <vector>

// What only a program's main() may do to its process.
namespace cnn::system {

/// Makes the standard streams carry bytes unchanged, and a console show them as UTF-8.
void prepare_streams();

/// The arguments as a Unix shell hands them over: with wildcards expanded, and on Windows in UTF-8.
std::vector<std::string> command_arguments(int count, char** given);

/// Whether it is a terminal that follows ANSI's escapes.
bool is_terminal(std::FILE* stream);

/// Both may be called from a signal handler, and the process ends if they return.
struct EndHandlers {
  void (*clean_up)() noexcept;  ///< On Ctrl-C and the like, and after `on_crash`.
  void (*on_crash)();
};
void handle_ends(EndHandlers handlers);
/// Also takes an abort for a crash, in place of any handler that a driver has set.
void handle_aborts();

}  // namespace cnn::system
