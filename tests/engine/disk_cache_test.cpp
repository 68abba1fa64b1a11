#include "device/disk_cache.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <fstream>

#include "core/parallel.hpp"
#include "support/files.hpp"

namespace cnn::test {
namespace {

std::filesystem::path only_entry(const Scratch& scratch) {
  const std::vector entries(std::filesystem::directory_iterator(scratch.folder()), {});
  REQUIRE(entries.size() == 1);
  return entries.front();
}

TEST_CASE("the disk cache gives a value to a later run, under its own key alone") {
  const Scratch scratch;
  const std::string binary("\0code\n", 6);
  DiskCache(scratch.folder(), 1000).store("source", binary);
  const DiskCache later(scratch.folder(), 1000);
  CHECK(later.find("source") == binary);
  CHECK_FALSE(later.find("sourc").has_value());
}

TEST_CASE("the disk cache does not find an entry that is cut short or changed") {
  const Scratch scratch;
  const DiskCache cache(scratch.folder(), 1000);
  cache.store("source", "code");
  const std::filesystem::path entry = only_entry(scratch);
  const std::string whole = read_file(entry);
  for (std::size_t place = 0; place < whole.size(); ++place) {
    std::string changed = whole;
    changed[place] ^= 1;
    for (const std::string& damaged : {whole.substr(0, place), changed}) {
      std::ofstream(entry, std::ios::binary) << damaged;
      CHECK_FALSE(cache.find("source").has_value());
    }
  }
  cache.store("source", "code");
  CHECK(cache.find("source") == "code");
}

TEST_CASE("the disk cache makes room by dropping what was used longest ago") {
  const Scratch scratch;
  const DiskCache cache(scratch.folder(), 2500);
  const std::string value(1000, 'x');
  cache.store("used", value);
  cache.store("idle", value);
  for (const auto& entry : std::filesystem::directory_iterator(scratch.folder()))
    std::filesystem::last_write_time(entry, entry.last_write_time() - std::chrono::hours(1));
  CHECK(cache.find("used") == value);
  cache.store("new", value);
  CHECK(cache.find("used") == value);
  CHECK(cache.find("new") == value);
  CHECK_FALSE(cache.find("idle").has_value());
}

TEST_CASE("readers of the disk cache see a whole value while others write it") {
  const Scratch scratch;
  const std::string value(100'000, 'x');
  std::atomic<int> found = 0;
  parallel_for(64, [&](std::size_t) {
    const DiskCache cache(scratch.folder(), 1 << 30);
    cache.store("source", value);
    found += cache.find("source") == value ? 1 : 0;
  });
  CHECK(found == 64);
  CHECK(std::filesystem::file_size(only_entry(scratch)) > value.size());
}

TEST_CASE("a disk cache that cannot write keeps nothing, and fails nothing") {
  const Scratch scratch;
  const DiskCache cache(scratch.write("file", "") / "programs", 1000);
  cache.store("source", "code");
  CHECK_FALSE(cache.find("source").has_value());
}

}  // namespace
}  // namespace cnn::test
