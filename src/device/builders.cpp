#include "device/builders.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <iterator>
#include <vector>

#include "core/cache_folder.hpp"
#include "core/install_folder.hpp"
#include "core/parallel.hpp"

// The list is a file in memory: how many sources have been taken, then each with a zero after it.
namespace cnn {
namespace {

using Counter = std::uint32_t;

struct Descriptor {
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { ::close(number); }

  int number;
};

/// A process takes as long to start as a program takes to build, and holds a context of its own,
/// which is up to half a gigabyte of the device's memory.
std::size_t builders_for(const DeviceInfo& device, std::size_t programs) {
  constexpr std::size_t most = 12;
  return std::min<std::size_t>({most, usable_cores(), programs / 2, device.memory_bytes >> 30});
}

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

std::vector<pid_t> start_builders(std::size_t count, int list, std::string device_name) {
  std::string program = install_folder() / "libexec/cnn_cifar/cnn_builder";
  const std::array<char*, 3> arguments{program.data(), device_name.data()};
  std::string drivers = driver_list;
  std::vector<char*> variables = environment();
  if (!drivers.empty()) std::ranges::replace_if(variables, lists_drivers, drivers.data());
  variables.push_back(nullptr);
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, list, STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_addopen(&files, output, "/dev/null", O_WRONLY, 0);
  std::vector<pid_t> started;
  pid_t builder = 0;
  while (started.size() < count && ::posix_spawn(&builder, program.c_str(), &files, nullptr,
                                                 arguments.data(), variables.data()) == 0) {
    started.push_back(builder);
  }
  ::posix_spawn_file_actions_destroy(&files);
  return started;
}

void build_into_cache(Context& context, const std::string& source) try {
  context.program(source);
  // Loading the binary leaves its machine code in the driver's own cache.
  context.forget_programs();
  context.program(source);
} catch (const BuildError&) {  // NOLINT(bugprone-empty-catch): its owner will meet it too.
}

}  // namespace

void build_ahead(const Context& context, const std::set<std::string_view>& sources) {
  const Capabilities& device = context.capabilities();
  if (!device.builds_in_turn || !context.keeps_binaries()) return;
  std::vector<std::string_view> missing;
  std::ranges::copy_if(sources, std::back_inserter(missing),
                       [&](std::string_view source) { return !context.has_binary_of(source); });
  const std::size_t count = builders_for(device.info, missing.size());
  if (count < 2) return;

  // One run's builders take all the cores, and those of several could fill the device's memory.
  std::error_code unwritable;
  std::filesystem::create_directories(cache_folder(), unwritable);
  const Descriptor turn(::open(cache_folder().c_str(), O_RDONLY | O_CLOEXEC));
  if (::flock(turn.number, LOCK_EX | LOCK_NB) != 0) return;

  // The longest first, so that the processes end together.
  std::ranges::sort(missing, std::greater{}, &std::string_view::size);
  std::string text(sizeof(Counter), '\0');
  for (const std::string_view source : missing) text.append(source).push_back('\0');
  const Descriptor list(::memfd_create("sources", MFD_CLOEXEC));
  if (::write(list.number, text.data(), text.size()) != std::ssize(text)) return;
  const std::vector<pid_t> builders = start_builders(count, list.number, device.info.name);
  {
    const std::stop_callback call_off(context.stop_token(), [&] {
      for (const pid_t builder : builders) ::kill(builder, SIGTERM);
    });
    constexpr int low_priority = 10;
    for (const pid_t builder : builders) {
      if (context.stop_token().stop_possible()) ::setpriority(PRIO_PROCESS, builder, low_priority);
    }
    // Until it is reaped, its number is no other process's.
    for (siginfo_t ended{}; const pid_t builder : builders) {
      while (::waitid(P_PID, builder, &ended, WEXITED | WNOWAIT) < 0 && errno == EINTR) continue;
    }
  }
  for (const pid_t builder : builders) ::waitpid(builder, nullptr, 0);
}

void serve_as_builder(std::string_view device_name) {
  const auto size = static_cast<std::size_t>(::lseek(STDIN_FILENO, 0, SEEK_END));
  void* list = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
  if (list == MAP_FAILED) throw InputError("the standard input is not a list of sources");
  std::vector<const char*> sources;
  const std::string_view text(static_cast<const char*>(list), size);
  for (std::size_t at = sizeof(Counter); text.find('\0', at) < size; at = text.find('\0', at) + 1)
    sources.push_back(&text[at]);

  Device device = select_device(device_name);
  device.capabilities.binaries_save_time = true;  // Its parent has said so.
  Context context(std::move(device));
  const std::atomic_ref taken(*static_cast<Counter*>(list));
  for (Counter own = taken++; own < sources.size(); own = taken++)
    build_into_cache(context, sources[own]);
}

}  // namespace cnn
