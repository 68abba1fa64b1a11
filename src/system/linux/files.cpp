#include "system/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/linux/descriptor.hpp"

namespace cnn::system {

namespace fs = std::filesystem;

Stream open_file(const fs::path& path, Opening opening) {
  const char* writing = opening == Opening::create ? "wbx" : "wb";
  return {std::fopen(path.c_str(), opening == Opening::read ? "rb" : writing), std::fclose};
}

int copy_descriptor(std::FILE* stream) { return ::dup(::fileno(stream)); }

Stream duplicate(std::FILE* stream) {
  return {::fdopen(copy_descriptor(stream), "wb"), std::fclose};
}

std::int64_t size_of_file(std::FILE* stream) {
  struct stat file {};
  return ::fstat(::fileno(stream), &file) == 0 ? file.st_size : -1;
}

std::int64_t read_at(std::FILE* stream, std::uint64_t offset, std::span<std::byte> bytes) {
  return ::pread(::fileno(stream), bytes.data(), bytes.size(), static_cast<off_t>(offset));
}

bool skip(std::FILE* stream, std::int64_t bytes) { return ::fseeko(stream, bytes, SEEK_CUR) == 0; }

bool flush_to_disk(std::FILE* stream) { return ::fsync(::fileno(stream)) == 0; }

bool may_replace(const fs::path& path) { return ::access(path.c_str(), W_OK) == 0; }

bool replace_file(const fs::path& draft, const fs::path& target) {
  return std::rename(draft.c_str(), target.c_str()) == 0;
}

void remove_file(const char* path) noexcept { ::unlink(path); }

std::FILE* standard_stream(const fs::path& path) {
  struct stat named {};
  if (::stat(path.c_str(), &named) != 0) return nullptr;
  for (std::FILE* stream : {stdout, stderr}) {
    struct stat open {};
    if (::fstat(::fileno(stream), &open) == 0 && open.st_dev == named.st_dev &&
        open.st_ino == named.st_ino) {
      return stream;
    }
  }
  return nullptr;
}

bool is_device_or_pipe(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

bool is_reserved_name(std::string_view /*name*/) { return false; }

fs::path real_path(const fs::path& path, std::error_code& error) {
  const fs::path whole = fs::absolute(path, error);
  return error ? whole : fs::weakly_canonical(whole, error);
}

fs::path link_target(const fs::path& link, std::error_code& error) {
  return fs::read_symlink(link, error);
}

fs::path comparable(const fs::path& real) { return real; }

std::shared_ptr<void> lock_folder(const fs::path& folder) {
  auto lock = std::make_shared<Descriptor>(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  return ::flock(lock->number, LOCK_EX | LOCK_NB) == 0 ? lock : nullptr;
}

}  // namespace cnn::system
