#include "device/builders.hpp"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <vector>

#include "core/cache_folder.hpp"
#include "core/install_folder.hpp"
#include "core/parallel.hpp"
#include "system/files.hpp"
#include "system/process.hpp"

// The builders share how many sources have been taken, the device's name, and then the sources.
// Each text has a zero after it.
namespace cnn {
namespace {

using Counter = std::uint32_t;

/// A process takes as long to start as a program takes to build, and holds a context of its own,
/// which is up to half a gigabyte of the device's memory.
std::size_t builders_for(const DeviceInfo& device, std::span<const std::string_view> programs) {
  constexpr std::size_t most = 12;
  constexpr std::size_t long_program_bytes = 200'000;  // Such as a chain, which takes seconds.
  const std::size_t long_ones = std::ranges::count_if(
      programs, [](std::string_view source) { return source.size() > long_program_bytes; });
  return std::min<std::size_t>(
      {most, usable_cores(), (programs.size() + long_ones) / 2, device.memory_bytes >> 30});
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
  const std::size_t count = builders_for(device.info, missing);
  if (count < 2) return;

  // One run's builders take all the cores, and those of several could fill the device's memory.
  std::error_code unwritable;
  std::filesystem::create_directories(cache_folder(), unwritable);
  const std::shared_ptr<void> turn = system::lock_folder(cache_folder());
  if (!turn) return;

  // The longest first, so that the processes end together.
  std::ranges::sort(missing, std::greater{}, &std::string_view::size);
  std::string text(sizeof(Counter), '\0');
  text.append(device.info.name).push_back('\0');
  for (const std::string_view source : missing) text.append(source).push_back('\0');
  system::run_helpers(install_folder() / "libexec" / "cnn_cifar" / "cnn_builder", count, text,
                      context.stop_token());
}

void serve_as_builder() {
  char* shared = system::helpers_memory();
  if (shared == nullptr) throw InputError("no process has shared a list of sources");
  const std::string_view device_name = shared + sizeof(Counter);
  const auto text_after = [](std::string_view text) { return std::to_address(text.end()) + 1; };
  std::vector<const char*> sources;
  for (const char* next = text_after(device_name); *next != '\0'; next = text_after(next))
    sources.push_back(next);

  Device device = select_device(device_name);
  device.capabilities.binaries_save_time = true;  // Its parent has said so.
  Context context(std::move(device));
  const std::atomic_ref taken(*reinterpret_cast<Counter*>(shared));
  for (Counter own = taken++; own < sources.size(); own = taken++)
    build_into_cache(context, sources[own]);
}

}  // namespace cnn
