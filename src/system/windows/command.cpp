#include "system/command.hpp"

#include "system/windows/win32.hpp"
// These need windows.h before them.
#include <fcntl.h>
#include <shellapi.h>
#include <shlwapi.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "system/files.hpp"

namespace cnn::system {
namespace {

EndHandlers end_handlers;

/// The console outlives this process, and keeps what it is set to.
UINT earlier_code_page = 0;

void restore_console() {
  if (earlier_code_page != 0) SetConsoleOutputCP(earlier_code_page);
}

BOOL WINAPI stop_cleanly(DWORD /*event*/) {
  end_handlers.clean_up();
  restore_console();
  // At once, since a driver's clean-up could wait for its threads. The status is a Unix shell's.
  return TerminateProcess(GetCurrentProcess(), 128 + SIGINT);
}

void stop_after_crash() {
  restore_console();
  end_handlers.on_crash();
  end_handlers.clean_up();
}

LONG WINAPI filter_crash(EXCEPTION_POINTERS* /*crash*/) {
  stop_after_crash();
  return EXCEPTION_CONTINUE_SEARCH;
}

/// Those that `dir` would list, in its order, less any that start with a dot.
std::vector<std::wstring> names_matching(const std::wstring& folder, const std::wstring& pattern) {
  WIN32_FIND_DATAW entry;
  const HANDLE search = FindFirstFileW((folder + pattern).c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) return {};
  std::vector<std::pair<std::filesystem::path, std::wstring>> found;
  do {
    const bool hidden =
        entry.cFileName[0] == L'.' || (entry.dwFileAttributes & FILE_ATTRIBUTE_HIDDEN) != 0;
    // The search also goes by short names, so that *.tif would find a.tiff.
    if (!hidden && PathMatchSpecW(entry.cFileName, pattern.c_str()))
      found.emplace_back(comparable(entry.cFileName), entry.cFileName);
  } while (FindNextFileW(search, &entry));
  FindClose(search);
  std::ranges::sort(found);
  std::vector<std::wstring> names;
  for (const auto& [key, name] : found) names.push_back(name);
  return names;
}

/// Adds the paths that exist and match, with wildcards in any of their parts.
void add_matches(const std::wstring& pattern, std::vector<std::wstring>& paths) {
  const std::size_t wildcard =
      pattern.find_first_of(L"*?", pattern.starts_with(LR"(\\?\)") ? 4 : 0);
  if (wildcard == std::wstring::npos) {
    if (GetFileAttributesW(pattern.c_str()) != INVALID_FILE_ATTRIBUTES) paths.push_back(pattern);
    return;
  }
  const std::size_t start = pattern.find_last_of(L"/\\:", wildcard) + 1;
  const std::size_t end = std::min(pattern.find_first_of(L"/\\", wildcard), pattern.size());
  const std::wstring folder = pattern.substr(0, start);
  for (const std::wstring& name : names_matching(folder, pattern.substr(start, end - start)))
    add_matches(folder + name + pattern.substr(end), paths);
}

}  // namespace

void prepare_streams() {
  for (std::FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  earlier_code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] {
    std::fflush(stdout);
    restore_console();
  });
}

std::vector<std::string> command_arguments(int count, char** /*given*/) {
  const std::unique_ptr<wchar_t*, HLOCAL(WINAPI*)(HLOCAL)> given(
      CommandLineToArgvW(GetCommandLineW(), &count), LocalFree);
  std::vector<std::string> arguments;
  for (const std::wstring argument : std::span(given.get(), count)) {
    std::vector<std::wstring> matches;
    if (argument.find_first_of(L"*?") != std::wstring::npos) add_matches(argument, matches);
    if (matches.empty()) matches.push_back(argument);
    for (const std::wstring& match : matches)
      arguments.push_back(std::filesystem::path(match).string());
  }
  return arguments;
}

bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) &&
         SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void handle_ends(EndHandlers handlers) {
  end_handlers = handlers;
  SetConsoleCtrlHandler(stop_cleanly, TRUE);
  SetUnhandledExceptionFilter(filter_crash);
}

void handle_aborts() {
  std::signal(SIGABRT, [](int /*signal*/) { stop_after_crash(); });
}

}  // namespace cnn::system
