#include "cnn/output_file.hpp"

#include <array>
#include <atomic>
#include <random>

#include "core/fail.hpp"
#include "core/file_error.hpp"
#include "core/output_target.hpp"
#include "system/files.hpp"

namespace cnn {
namespace {

namespace fs = std::filesystem;

using DraftName = const fs::path::value_type*;

/// A signal handler may take no lock. There are more places than a process usually has files.
std::array<std::atomic<DraftName>, 1024> open_drafts;

void replace_draft(DraftName old, DraftName with) {
  for (std::atomic<DraftName>& place : open_drafts) {
    if (DraftName expected = old; place.compare_exchange_strong(expected, with)) return;
  }
}

void forget_draft(DraftName draft) { replace_draft(draft, nullptr); }

}  // namespace

bool is_written_directly(const fs::path& path) {
  return system::is_device_or_pipe(path) || system::standard_stream(path) != nullptr;
}

fs::path destination(const fs::path& path) {
  std::error_code error;
  fs::path resolved = system::real_path(path, error);
  if (error) fail("{}: cannot write: {}", path.string(), error.message());
  return resolved;
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  if (std::FILE* standard = system::standard_stream(path_)) {
    // A second opening would have a position of its own, and overwrite what the first one prints.
    std::fflush(nullptr);
    stream_ = system::duplicate(standard);
  } else if (system::is_device_or_pipe(path_)) {
    stream_ = system::open_file(path_, system::Opening::write);
  } else {
    const fs::path target = destination(path_);
    if (fs::is_directory(target)) fail("{}: cannot write: it is a folder", path_.string());
    require(!fs::exists(target) || system::may_replace(target));
    draft_ = target.parent_path() / fmt::format(".cnn_cifar-{:08x}.part", std::random_device()());
    stream_ = system::open_file(draft_, system::Opening::create);
    if (stream_) replace_draft(nullptr, draft_.c_str());
  }
  require(stream_ != nullptr);
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) system::remove_file(draft_.c_str());
  forget_draft(draft_.c_str());
}

void OutputFile::write(std::string_view text) {
  require(text.empty() || std::fwrite(text.data(), 1, text.size(), stream_.get()) == text.size());
}

void OutputFile::skip(std::int64_t bytes) {
  require(bytes == 0 || system::skip(stream_.get(), bytes));
}

void OutputFile::commit(bool to_disk) {
  require(std::fflush(stream_.get()) == 0);
  if (draft_.empty()) return;
  const fs::path target = destination(path_);
  if (fs::exists(target)) fs::permissions(draft_, fs::status(target).permissions());
  require(!to_disk || system::flush_to_disk(stream_.get()));
  require(system::replace_file(draft_, target));
  forget_draft(draft_.c_str());
  draft_.clear();
}

void OutputFile::require(bool success) const {
  if (!success) fail_from_errno(path_, "write");
}

void remove_unfinished_output() noexcept {
  for (DraftName draft : open_drafts) {
    if (draft != nullptr) system::remove_file(draft);
  }
}

}  // namespace cnn
