#include <cerrno>
#include <cstdio>
#include <system_error>

#include "arguments.hpp"
#include "cnn/error.hpp"

namespace cnn::cli {
namespace {

ExitStatus report(const std::exception& error, ExitStatus status) {
  std::fprintf(stderr, "cnn_cifar: %s\n", error.what());
  return status;
}

ExitStatus run(int argc, char** argv) {
  try {
    Options options;
    const Command command = parse_arguments(argc, argv, options);
    const ExitStatus status = command != nullptr ? command(options) : ExitStatus::success;
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
    }
    return status;
  } catch (const DeviceError& error) {
    return report(error, ExitStatus::device_failure);
  } catch (const std::exception& error) {
    return report(error, ExitStatus::bad_input);
  }
}

}  // namespace
}  // namespace cnn::cli

int main(int argc, char** argv) { return static_cast<int>(cnn::cli::run(argc, argv)); }
