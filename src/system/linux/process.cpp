#include "system/process.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <thread>
#include <vector>

#include "system/linux/descriptor.hpp"

namespace cnn::system {
namespace {

std::vector<char*> environment() {
  std::vector<char*> variables;
  for (char** each = environ; each != nullptr && *each != nullptr; ++each)
    variables.push_back(*each);
  return variables;
}

bool lists_drivers(std::string_view variable) { return variable.starts_with("OCL_ICD_FILENAMES="); }

std::string copy_of_driver_list() noexcept {
  const std::vector<char*> variables = environment();
  const auto found = std::ranges::find_if(variables, lists_drivers);
  return found == variables.end() ? "" : *found;
}

// Copied on loading: Khronos's loader cuts the variable itself short, after its first driver.
const std::string driver_list = copy_of_driver_list();

std::vector<pid_t> start_helpers(std::string program, std::size_t count, int input) {
  const std::array<char*, 2> arguments{program.data()};
  std::string drivers = driver_list;
  std::vector<char*> variables = environment();
  if (!drivers.empty()) std::ranges::replace_if(variables, lists_drivers, drivers.data());
  variables.push_back(nullptr);
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_addopen(&files, output, "/dev/null", O_WRONLY, 0);
  std::vector<pid_t> started;
  pid_t helper = 0;
  while (started.size() < count && ::posix_spawn(&helper, program.c_str(), &files, nullptr,
                                                 arguments.data(), variables.data()) == 0) {
    started.push_back(helper);
  }
  ::posix_spawn_file_actions_destroy(&files);
  return started;
}

}  // namespace

const char* const cache_variable = "XDG_CACHE_HOME";
const char* const how_to_get_a_driver =
    "Install your GPU vendor's OpenCL driver, or PoCL for the CPU (on Debian and Ubuntu: apt "
    "install pocl-opencl-icd)";
const char path_list_separator = ':';

std::int64_t process_id() { return ::getpid(); }

std::size_t usable_cores() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return std::thread::hardware_concurrency();
  return CPU_COUNT(&allowed);
}

void prefer_huge_pages(std::span<std::byte> bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  void* start = bytes.data();
  std::size_t size = bytes.size();
  if (std::align(huge_page, huge_page, start, size) != nullptr)
    ::madvise(start, size - size % huge_page, MADV_HUGEPAGE);
}

std::filesystem::path path_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::filesystem::path user_cache_folder() {
  // The XDG specification says to ignore a relative path.
  if (auto named = path_variable(cache_variable); named.is_absolute()) return named;
  const std::filesystem::path home = path_variable("HOME");
  return home.empty() ? home : home / ".cache";
}

std::filesystem::path own_module() {
  Dl_info library{};
  ::dladdr(&driver_list, &library);
  return library.dli_fname;
}

void pin_own_module() { ::dlopen(own_module().c_str(), RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE); }

bool has_opencl_loader() { return true; }

void* function_of(const std::filesystem::path& library, const char* name) {
  void* loaded = library.empty() ? nullptr : ::dlopen(library.c_str(), RTLD_NOW);
  return loaded != nullptr ? ::dlsym(loaded, name) : nullptr;
}

// The memory is a file without a name, which is the helpers' standard input.
void run_helpers(const std::filesystem::path& program, std::size_t count, std::string_view shared,
                 const std::stop_token& stop) {
  const Descriptor memory(::memfd_create("shared", MFD_CLOEXEC));
  if (::write(memory.number, shared.data(), shared.size()) != std::ssize(shared) ||
      ::write(memory.number, "", 1) != 1) {
    return;
  }
  const std::vector<pid_t> helpers = start_helpers(program, count, memory.number);
  {
    const std::stop_callback call_off(stop, [&] {
      for (const pid_t helper : helpers) ::kill(helper, SIGTERM);
    });
    constexpr int low_priority = 10;
    for (const pid_t helper : helpers) {
      if (stop.stop_possible()) ::setpriority(PRIO_PROCESS, helper, low_priority);
    }
    // Until it is reaped, its number is no other process's.
    for (siginfo_t ended{}; const pid_t helper : helpers) {
      while (::waitid(P_PID, helper, &ended, WEXITED | WNOWAIT) < 0 && errno == EINTR) continue;
    }
  }
  for (const pid_t helper : helpers) ::waitpid(helper, nullptr, 0);
}

char* helpers_memory() {
  const auto size = static_cast<std::size_t>(::lseek(STDIN_FILENO, 0, SEEK_END));
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
  return memory != MAP_FAILED ? static_cast<char*>(memory) : nullptr;
}

}  // namespace cnn::system
