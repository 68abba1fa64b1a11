#include "system/files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "system/windows/win32.hpp"

namespace cnn::system {
namespace {

namespace fs = std::filesystem;

constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Passes `success` on, and after a failure puts Windows's last error into errno.
bool noting_errno(bool success) {
  if (success) return true;
  const DWORD error = GetLastError();
  const auto cause = std::system_category().default_error_condition(static_cast<int>(error));
  errno = cause.category() == std::generic_category() ? cause.value() : EIO;
  if (error == ERROR_SHARING_VIOLATION) errno = EBUSY;
  if (error == ERROR_PATH_NOT_FOUND || error == ERROR_INVALID_NAME) errno = ENOENT;
  return false;
}

HANDLE open_handle(const fs::path& path, DWORD access, DWORD disposition, DWORD flags = 0) {
  return CreateFileW(path.c_str(), access, share_all, nullptr, disposition, flags, nullptr);
}

/// To ask about a file or a folder.
std::shared_ptr<void> look_at(const fs::path& path) {
  return owned(open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
}

std::wstring full_name(const fs::path& path) {
  return text_from([&](wchar_t* text, DWORD size) {
    return GetFullPathNameW(path.c_str(), size, text, nullptr);
  });
}

/// Empty if nothing is there, or its drive cannot tell.
std::wstring final_name(HANDLE file) {
  std::wstring name = text_from(
      [&](wchar_t* text, DWORD size) { return GetFinalPathNameByHandleW(file, text, size, 0); });
  if (name.starts_with(LR"(\\?\UNC\)")) return name.erase(2, 6);
  return name.erase(0, 4);
}

bool is_named_pipe(const fs::path& path) {
  return comparable(full_name(path)).native().starts_with(LR"(\\.\PIPE\)");
}

}  // namespace

Stream open_file(const fs::path& path, Opening opening) {
  const bool reads = opening == Opening::read;
  const HANDLE file = open_handle(path, reads ? GENERIC_READ : GENERIC_WRITE,
                                  opening == Opening::create ? CREATE_NEW : OPEN_EXISTING);
  if (!noting_errno(file != INVALID_HANDLE_VALUE)) return {nullptr, std::fclose};
  const int descriptor = _open_osfhandle(reinterpret_cast<std::intptr_t>(file),
                                         _O_BINARY | (reads ? _O_RDONLY : _O_WRONLY));
  std::FILE* stream = descriptor < 0 ? nullptr : _fdopen(descriptor, reads ? "rb" : "wb");
  if (descriptor < 0) CloseHandle(file);
  if (descriptor >= 0 && stream == nullptr) _close(descriptor);
  return {stream, std::fclose};
}

int copy_descriptor(std::FILE* stream) { return _dup(_fileno(stream)); }

Stream duplicate(std::FILE* stream) {
  const int descriptor = copy_descriptor(stream);
  if (descriptor < 0) return {nullptr, std::fclose};
  _setmode(descriptor, _O_BINARY);
  return {_fdopen(descriptor, "wb"), std::fclose};
}

std::int64_t size_of_file(std::FILE* stream) {
  LARGE_INTEGER size{};
  return noting_errno(GetFileSizeEx(handle_of(stream), &size)) ? size.QuadPart : -1;
}

std::int64_t read_at(std::FILE* stream, std::uint64_t offset, std::span<std::byte> bytes) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  const auto wanted = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), 1 << 24));
  DWORD count = 0;
  const bool read = ReadFile(handle_of(stream), bytes.data(), wanted, &count, &place) ||
                    GetLastError() == ERROR_HANDLE_EOF;
  return noting_errno(read) ? std::int64_t{count} : -1;
}

bool skip(std::FILE* stream, std::int64_t bytes) {
  errno = ESPIPE;  // Windows would pretend to have moved in a pipe.
  return GetFileType(handle_of(stream)) != FILE_TYPE_PIPE && std::fflush(stream) == 0 &&
         _lseeki64(_fileno(stream), bytes, SEEK_CUR) >= 0;
}

bool flush_to_disk(std::FILE* stream) { return noting_errno(FlushFileBuffers(handle_of(stream))); }

bool may_replace(const fs::path& path) {
  // This also fails while a spreadsheet, say, has the file open.
  return noting_errno(owned(open_handle(path, GENERIC_WRITE | DELETE, OPEN_EXISTING)) != nullptr);
}

bool replace_file(const fs::path& draft, const fs::path& target) {
  // An indexer or a virus scanner may hold either file for a moment.
  constexpr int most_tries = 20;
  for (int tries = 1; !MoveFileExW(draft.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING);
       ++tries) {
    noting_errno(false);
    if (tries == most_tries || (errno != EBUSY && errno != EACCES)) return false;
    Sleep(50);
  }
  return true;
}

void remove_file(const wchar_t* path) noexcept { DeleteFileW(path); }

std::FILE* standard_stream(const fs::path& path) {
  // Windows has no names for them, and a pipeline needs one.
  if (path == "/dev/stdout") return stdout;
  if (path == "/dev/stderr") return stderr;
  if (is_device_or_pipe(path)) return nullptr;
  const std::wstring named = final_name(look_at(path).get());
  for (std::FILE* stream : {stdout, stderr}) {
    const HANDLE open = handle_of(stream);
    if (!named.empty() && GetFileType(open) == FILE_TYPE_DISK && final_name(open) == named)
      return stream;
  }
  return nullptr;
}

bool is_device_or_pipe(const fs::path& path) {
  // To look at a pipe would use up its one connection. NUL and CON become \\.\NUL and \\.\CON.
  const std::wstring name = full_name(path);
  return is_named_pipe(path) ||
         (name.starts_with(LR"(\\.\)") && name.find(L'\\', 4) == std::wstring::npos);
}

bool is_reserved_name(std::string_view name) {
  return is_device_or_pipe(name.substr(0, name.find('.')));
}

fs::path real_path(const fs::path& path, std::error_code& error) {
  error.clear();
  const fs::path whole = full_name(path);
  if (whole.empty()) error = std::make_error_code(std::errc::invalid_argument);
  fs::path rest;
  for (fs::path known = whole; known.has_relative_path(); known = known.parent_path()) {
    if (const fs::path real = final_name(look_at(known).get()); !real.empty())
      return rest.empty() ? real : real / rest;
    rest = rest.empty() ? known.filename() : known.filename() / rest;
  }
  return whole;
}

fs::path link_target(const fs::path& link, std::error_code& error) {
  const fs::path target = real_path(link, error);
  if (comparable(target) ==
      comparable(real_path(link.parent_path() / ".", error) / link.filename()))
    error = std::make_error_code(std::errc::invalid_argument);
  return target;
}

fs::path comparable(const fs::path& real) {
  std::wstring name = real.native();
  const auto length = static_cast<int>(name.size());
  LCMapStringW(LOCALE_INVARIANT, LCMAP_UPPERCASE, name.data(), length, name.data(), length);
  return name;
}

std::shared_ptr<void> lock_folder(const fs::path& folder) {
  return owned(CreateFileW((folder / "lock").c_str(), GENERIC_WRITE, 0, nullptr, OPEN_ALWAYS,
                           FILE_FLAG_DELETE_ON_CLOSE, nullptr));
}

}  // namespace cnn::system
