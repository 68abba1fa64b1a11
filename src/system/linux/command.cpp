#include "system/command.hpp"

#include <unistd.h>

#include <csignal>

namespace cnn::system {
namespace {

EndHandlers end_handlers;

void stop_cleanly(int signal) {
  end_handlers.clean_up();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void stop_after_crash(int signal) {
  end_handlers.on_crash();
  stop_cleanly(signal);
}

}  // namespace

void prepare_streams() {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then a failed write, like a full disk.
}

std::vector<std::string> command_arguments(int count, char** given) {
  return {given, given + count};
}

bool is_terminal(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0; }

void handle_ends(EndHandlers handlers) {
  end_handlers = handlers;
  for (const int signal : {SIGBUS, SIGSEGV}) {
    // A sanitizer's own handler says more.
    if (const auto earlier = std::signal(signal, stop_after_crash); earlier != SIG_DFL)
      std::signal(signal, earlier);
  }
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    // One that the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, stop_cleanly) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void handle_aborts() { std::signal(SIGABRT, stop_after_crash); }

}  // namespace cnn::system
