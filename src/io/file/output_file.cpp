#include "cnn/output_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <optional>
#include <random>

#include "core/fail.hpp"
#include "io/file/file_error.hpp"
#include "io/file/output_target.hpp"

namespace cnn {
namespace {

namespace fs = std::filesystem;

/// A signal handler may take no lock. There are more places than a process usually has files.
std::array<std::atomic<const char*>, 1024> open_drafts;

void replace_draft(const char* old, const char* with) {
  for (std::atomic<const char*>& place : open_drafts) {
    if (const char* expected = old; place.compare_exchange_strong(expected, with)) return;
  }
}

void forget_draft(const char* draft) { replace_draft(draft, nullptr); }

/// The standard stream that `path` leads to, as /dev/stdout does.
std::optional<int> standard_stream(const fs::path& path) {
  struct stat named {};
  if (::stat(path.c_str(), &named) != 0) return std::nullopt;
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat open {};
    if (::fstat(descriptor, &open) == 0 && open.st_dev == named.st_dev &&
        open.st_ino == named.st_ino) {
      return descriptor;
    }
  }
  return std::nullopt;
}

bool is_device_or_pipe(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

}  // namespace

bool is_written_directly(const fs::path& path) {
  return is_device_or_pipe(path) || standard_stream(path);
}

fs::path destination(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  if (error) fail("{}: cannot write: {}", path.string(), error.message());
  return resolved;
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  if (const auto descriptor = standard_stream(path_)) {
    // A second opening would have a position of its own, and overwrite what the first one prints.
    std::fflush(nullptr);
    stream_.reset(::fdopen(::dup(*descriptor), "wb"));
  } else if (is_device_or_pipe(path_)) {
    stream_.reset(std::fopen(path_.c_str(), "wb"));
  } else {
    const fs::path target = destination(path_);
    if (fs::is_directory(target)) fail("{}: cannot write: it is a folder", path_.string());
    require(!fs::exists(target) || ::access(target.c_str(), W_OK) == 0);
    draft_ = target.parent_path() / fmt::format(".cnn_cifar-{:08x}.part", std::random_device()());
    stream_.reset(std::fopen(draft_.c_str(), "wbx"));
    if (stream_) replace_draft(nullptr, draft_.c_str());
  }
  require(stream_ != nullptr);
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) std::remove(draft_.c_str());
  forget_draft(draft_.c_str());
}

void OutputFile::write(std::string_view text) {
  require(text.empty() || std::fwrite(text.data(), 1, text.size(), stream_.get()) == text.size());
}

void OutputFile::skip(std::int64_t bytes) {
  require(bytes == 0 || ::fseeko(stream_.get(), bytes, SEEK_CUR) == 0);
}

void OutputFile::commit() {
  require(std::fflush(stream_.get()) == 0);
  if (draft_.empty()) return;
  const fs::path target = destination(path_);
  if (fs::exists(target)) fs::permissions(draft_, fs::status(target).permissions());
  require(::fsync(::fileno(stream_.get())) == 0);
  require(std::rename(draft_.c_str(), target.c_str()) == 0);
  forget_draft(draft_.c_str());
  draft_.clear();
}

void OutputFile::require(bool success) const {
  if (!success) fail_from_errno(path_, "write");
}

void remove_unfinished_output() noexcept {
  for (const char* draft : open_drafts) {
    if (draft != nullptr) ::unlink(draft);
  }
}

}  // namespace cnn
