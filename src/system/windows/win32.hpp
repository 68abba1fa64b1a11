#pragma once

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <io.h>
#include <windows.h>

#include <cstdio>
#include <memory>
#include <string>

namespace cnn::system {

/// Null if the call that should have opened it failed.
inline std::shared_ptr<void> owned(HANDLE handle) {
  if (handle == nullptr || handle == INVALID_HANDLE_VALUE) return nullptr;
  return {handle, CloseHandle};
}

inline HANDLE handle_of(std::FILE* stream) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
}

/// The text that `get` writes into a buffer of a given size; empty if it fails.
std::wstring text_from(const auto& get) {
  constexpr DWORD longest = 32768;  // Of a path, and of a variable.
  std::wstring text(longest, L'\0');
  const DWORD length = get(text.data(), longest);
  return text.substr(0, length < longest ? length : 0);
}

}  // namespace cnn::system
