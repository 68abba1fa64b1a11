#include "device/pocl_cache.hpp"

#include <fmt/format.h>

#include <atomic>
#include <filesystem>

#include "cnn/driver_advice.hpp"
#include "system/process.hpp"

namespace cnn {
namespace {

constexpr std::string_view pocl_platform = "Portable Computing Language";

std::atomic<const char*> crash_advice = "";
std::atomic<void (*)()> on_choosing_device = nullptr;

std::filesystem::path pocl_cache_folder() {
  if (auto chosen = system::path_variable("POCL_CACHE_DIR"); !chosen.empty()) return chosen;
  const std::filesystem::path caches = system::user_cache_folder();
  return (caches.empty() ? "/tmp" : caches) / "pocl";
}

}  // namespace

std::string cache_fault_of(std::string_view platform) {
  if (platform != pocl_platform) return {};
  std::error_code error;
  std::filesystem::create_directories(pocl_cache_folder(), error);
  if (!error) return {};
  return fmt::format(
      "PoCL cannot make its cache folder {}: {}. Set POCL_CACHE_DIR to a folder that you may write "
      "to",
      pocl_cache_folder().string(), error.message());
}

void note_platform_in_use(std::string_view platform) {
  if (const auto action = on_choosing_device.load()) action();
  if (platform != pocl_platform) return;
  static const std::string advice = fmt::format(
      "A damaged file in PoCL's cache can cause this: delete the folder {} and try again.",
      pocl_cache_folder().string());
  crash_advice = advice.c_str();
}

void call_on_choosing_device(void (*action)()) { on_choosing_device = action; }

const char* advice_on_driver_crash() noexcept { return crash_advice; }

}  // namespace cnn
