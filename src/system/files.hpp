#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

// What std::filesystem and <cstdio> lack, or do not do alike on every system. A function that
// returns false, -1 or null has left the cause in errno.
namespace cnn::system {

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

enum class Opening {
  read,
  write,   ///< To what is there already, such as a pipe.
  create,  ///< A file that is not there yet.
};

/// A binary stream. Its file may be renamed or removed while it is open.
Stream open_file(const std::filesystem::path& path, Opening opening);
/// A further descriptor of its file, which the caller must close.
int copy_descriptor(std::FILE* stream);
/// A second stream that shares the first one's position.
Stream duplicate(std::FILE* stream);

std::int64_t size_of_file(std::FILE* stream);
/// Returns how many bytes it read. Several threads may call it at once.
std::int64_t read_at(std::FILE* stream, std::uint64_t offset, std::span<std::byte> bytes);
bool skip(std::FILE* stream, std::int64_t bytes);
bool flush_to_disk(std::FILE* stream);

/// Whether a file that exists may be replaced.
bool may_replace(const std::filesystem::path& path);
/// In one step, so that `target` is never absent or partial.
bool replace_file(const std::filesystem::path& draft, const std::filesystem::path& target);
/// A signal handler may call it.
void remove_file(const std::filesystem::path::value_type* path) noexcept;

/// stdout or stderr if `path` leads to it, as /dev/stdout does; otherwise null.
std::FILE* standard_stream(const std::filesystem::path& path);
bool is_device_or_pipe(const std::filesystem::path& path);
/// Whether no file can have this name, as none can have "aux" or "aux.npy" on Windows.
bool is_reserved_name(std::string_view name);

/// An absolute path with its links followed, as far as it exists. MinGW's weakly_canonical() knows
/// neither links nor network shares.
std::filesystem::path real_path(const std::filesystem::path& path, std::error_code& error);
/// Where a link leads, from its folder. An error if it is no link.
std::filesystem::path link_target(const std::filesystem::path& link, std::error_code& error);
/// Equal for two real paths or names that would name one file, as "A" and "a" do on Windows.
std::filesystem::path comparable(const std::filesystem::path& real);

/// Keeps other processes from taking it until it is dropped. Null if one has.
std::shared_ptr<void> lock_folder(const std::filesystem::path& folder);

}  // namespace cnn::system
