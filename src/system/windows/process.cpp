#include "system/process.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <thread>
#include <vector>

#include "system/windows/win32.hpp"

namespace cnn::system {
namespace {

HMODULE own_handle(DWORD flags) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags,
                     reinterpret_cast<const wchar_t*>(&path_list_separator), &module);
  return module;
}

/// Its processes end when it is closed, and so when this one ends.
std::shared_ptr<void> make_job() {
  std::shared_ptr<void> job = owned(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  return job;
}

}  // namespace

const char* const cache_variable = "LOCALAPPDATA";
const char* const how_to_get_a_driver =
    "Install the graphics driver from your GPU's maker (AMD, Intel or NVIDIA), which includes "
    "OpenCL, or for the CPU the Intel CPU Runtime for OpenCL Applications";
const char path_list_separator = ';';

std::int64_t process_id() { return GetCurrentProcessId(); }

std::size_t usable_cores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  // The masks cover one group of up to 64.
  if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed != all)
    return std::popcount(allowed);
  return std::thread::hardware_concurrency();
}

// Windows's large pages need a privilege that users lack.
void prefer_huge_pages(std::span<std::byte> /*bytes*/) {}

std::filesystem::path path_variable(const char* name) {
  const std::filesystem::path wide = name;
  return text_from(
      [&](wchar_t* text, DWORD size) { return GetEnvironmentVariableW(wide.c_str(), text, size); });
}

std::filesystem::path user_cache_folder() { return path_variable(cache_variable); }

std::filesystem::path own_module() {
  const HMODULE module = own_handle(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
  return text_from(
      [&](wchar_t* text, DWORD size) { return GetModuleFileNameW(module, text, size); });
}

void pin_own_module() { own_handle(GET_MODULE_HANDLE_EX_FLAG_PIN); }

bool has_opencl_loader() {
  // Not from the current folder, which may hold anything. Later calls find it loaded.
  static const HMODULE loader =
      LoadLibraryExW(L"OpenCL.dll", nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  return loader != nullptr;
}

void* function_of(const std::filesystem::path& library, const char* name) {
  const HMODULE loaded = library.empty() ? nullptr : LoadLibraryW(library.c_str());
  return loaded != nullptr ? reinterpret_cast<void*>(GetProcAddress(loaded, name)) : nullptr;
}

// The memory's name is the helpers' whole command line.
void run_helpers(const std::filesystem::path& program, std::size_t count, std::string_view shared,
                 const std::stop_token& stop) {
  static std::atomic<int> runs = 0;
  std::wstring name =
      L"cnn_cifar-" + std::to_wstring(process_id()) + L"-" + std::to_wstring(++runs);
  const auto memory =
      owned(CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0,
                               static_cast<DWORD>(shared.size() + 1), name.c_str()));
  if (!memory || GetLastError() == ERROR_ALREADY_EXISTS) return;
  void* view = MapViewOfFile(memory.get(), FILE_MAP_WRITE, 0, 0, 0);
  if (view == nullptr) return;
  std::ranges::copy(shared, static_cast<char*>(view));
  UnmapViewOfFile(view);

  const std::shared_ptr<void> job = make_job();
  const std::wstring file = program.native() + L".exe";
  const DWORD flags = CREATE_NO_WINDOW | (stop.stop_possible() ? BELOW_NORMAL_PRIORITY_CLASS : 0);
  std::vector<std::shared_ptr<void>> helpers;
  STARTUPINFOW start{.cb = sizeof start};
  PROCESS_INFORMATION started{};
  while (helpers.size() < count &&
         CreateProcessW(file.c_str(), name.data(), nullptr, nullptr, FALSE, flags, nullptr, nullptr,
                        &start, &started)) {
    CloseHandle(started.hThread);
    AssignProcessToJobObject(job.get(), started.hProcess);
    helpers.push_back(owned(started.hProcess));
  }
  const std::stop_callback call_off(stop, [&] {
    for (const auto& helper : helpers) TerminateProcess(helper.get(), 1);
  });
  for (const auto& helper : helpers) WaitForSingleObject(helper.get(), INFINITE);
}

char* helpers_memory() {
  const auto memory = owned(OpenFileMappingW(FILE_MAP_WRITE, FALSE, GetCommandLineW()));
  return static_cast<char*>(MapViewOfFile(memory.get(), FILE_MAP_WRITE, 0, 0, 0));
}

}  // namespace cnn::system
