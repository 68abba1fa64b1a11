#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "advice.hpp"
#include "arguments.hpp"
#include "cnn/driver_advice.hpp"
#include "cnn/error.hpp"
#include "cnn/output_file.hpp"
#include "system/command.hpp"

namespace cnn::cli {
namespace {

[[noreturn]] void end_as_device_failure(const char* what) {
  remove_unfinished_output();
  // Standard error has no buffer, so this allocates nothing.
  for (const char* text : {what, advice_on_driver_crash(), "\n"}) std::fputs(text, stderr);
  std::_Exit(static_cast<int>(ExitStatus::device_failure));
}

void explain_crash() {
  if (*advice_on_driver_crash() != '\0') end_as_device_failure("cnn_cifar: the run crashed. ");
}

std::atomic<bool> running = false;

/// LLVM, inside a driver, meets a fatal error with exit(1), which would read as a failed check.
void blame_driver_for_exit() {
  if (running) end_as_device_failure("cnn_cifar: the OpenCL driver ended the program. ");
}

ExitStatus run(int argc, char** argv) {
  system::prepare_streams();
  system::handle_ends({remove_unfinished_output, explain_crash});
  // PoCL's LLVM takes that signal as it loads, and never passes an abort on.
  call_on_choosing_device(system::handle_aborts);
  std::atexit(blame_driver_for_exit);
  try {
    Options options;
    const Command command = parse_arguments(system::command_arguments(argc, argv), options);
    const ExitStatus status = command != nullptr ? command(options) : ExitStatus::success;
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
    }
    return status;
  } catch (const std::bad_alloc&) {
    std::fputs("cnn_cifar: out of host memory; try a smaller --batch or --count\n", stderr);
    return ExitStatus::bad_input;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cnn_cifar: %s\n", with_advice(error).c_str());
    return status_of(error);
  }
}

}  // namespace

ExitStatus status_of(const std::exception& error) {
  const bool from_device = dynamic_cast<const DeviceError*>(&error) != nullptr;
  return from_device ? ExitStatus::device_failure : ExitStatus::bad_input;
}

}  // namespace cnn::cli

int main(int argc, char** argv) {
  cnn::cli::running = true;
  const cnn::cli::ExitStatus status = cnn::cli::run(argc, argv);
  cnn::cli::running = false;
  return static_cast<int>(status);
}
