#include "device/disk_cache.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <tuple>
#include <vector>

#include "cnn/output_file.hpp"
#include "core/cache_folder.hpp"
#include "core/cached_file.hpp"
#include "core/fail.hpp"
#include "core/hash.hpp"

// An entry is a file of the value's hash, the key and the value. Its name is the key's hash.
namespace cnn {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t hash_digits = 16;

std::string hash_text(std::string_view bytes) {
  return fmt::format("{:0{}x}", hash_of(bytes), hash_digits);
}

}  // namespace

DiskCache::DiskCache(fs::path folder, std::uintmax_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes) {}

DiskCache DiskCache::named(std::string_view name) {
  std::uint32_t mebibytes = 256;
  if (const char* given = std::getenv("CNN_CIFAR_CACHE_MIB")) {
    const std::string_view text = given;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mebibytes);
    if (error != std::errc{} || *end != '\0')
      fail("CNN_CIFAR_CACHE_MIB must be a whole number, not '{}'", text);
  }
  const fs::path folder = cache_folder();
  return {folder.empty() ? folder : folder / name, std::uintmax_t{mebibytes} << 20};
}

fs::path DiskCache::path_of(std::string_view key) const { return folder_ / hash_text(key); }

std::optional<std::string> DiskCache::find(std::string_view key) const {
  std::error_code error;
  const fs::path path = path_of(key);
  if (!is_on() || fs::file_size(path, error) > most_bytes_) return {};
  const std::string file = read_cached_file(path);
  if (file.size() < hash_digits || !std::string_view(file).substr(hash_digits).starts_with(key))
    return {};
  std::string value = file.substr(hash_digits + key.size());
  if (!file.starts_with(hash_text(value))) return {};
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return value;
}

bool DiskCache::holds(std::string_view key) const {
  std::error_code unknown;
  return is_on() && fs::exists(path_of(key), unknown);
}

void DiskCache::store(std::string_view key, std::string_view value) const {
  if (!is_on()) return;
  std::error_code error;
  fs::create_directories(folder_, error);
  try {
    OutputFile file(path_of(key));
    file.write(hash_text(value));
    file.write(key);
    file.write(value);
    file.commit(/*to_disk=*/false);
  } catch (const std::runtime_error&) {
    return;  // What cannot be kept is made again.
  }
  trim();
}

void DiskCache::trim() const {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::error_code unlisted;
  for (fs::directory_iterator entry(folder_, unlisted), end; entry != end;
       entry.increment(unlisted)) {
    std::error_code gone;
    const std::uintmax_t bytes = entry->file_size(gone);
    if (!gone) entries.emplace_back(entry->last_write_time(gone), bytes, entry->path());
  }
  std::ranges::sort(entries, std::greater{});
  std::uintmax_t kept = 0;
  for (const auto& [used, bytes, path] : entries) {
    kept += bytes;
    if (kept > most_bytes_) fs::remove(path, unlisted);
  }
}

}  // namespace cnn
