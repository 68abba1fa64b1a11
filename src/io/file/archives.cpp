#include "io/file/archives.hpp"

#include <fmt/ranges.h>
#include <zip.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "core/file_error.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "system/files.hpp"

namespace cnn {
namespace {

// Words in the names of arrays, as in "x_test". numpy.savez() calls those without a name arr_0 on.
constexpr std::array image_words{"x", "image", "images", "img", "imgs", "data", "pixels", "inputs"};
constexpr std::array label_words{"y", "label", "labels", "target", "targets"};

struct ArrayRole {
  std::string_view name;
  std::span<const char* const> words;
  std::string_view unnamed;

  /// The rest of an array's name, which is "test" for "x_test", if it is named for this role.
  [[nodiscard]] std::optional<std::string> part_of(const std::string& array) const {
    std::vector<std::string> rest = split_cells(lower_case(array), '_');
    const auto is_word = [&](const std::string& word) { return std::ranges::count(words, word); };
    if (array == unnamed) return "";
    if (std::erase_if(rest, is_word) == 0 || std::ranges::count(rest, "names") != 0)
      return std::nullopt;
    return fmt::to_string(fmt::join(rest, "_"));
  }
};

constexpr ArrayRole images_role{"images", image_words, "arr_0"};
constexpr ArrayRole labels_role{"labels", label_words, "arr_1"};

void require_within(const std::string& name, std::size_t bytes, std::size_t limit) {
  if (bytes > limit)
    fail("{}: it unpacks to more than the limit of {} bytes; unpack it first", name, limit);
}

/// All that `read` gives, which returns how many bytes it wrote, or 0 at the end.
InputFile drain(const std::string& name, std::size_t limit, std::size_t claimed, const auto& read) {
  std::string bytes;
  bytes.reserve(claimed);
  std::vector<char> chunk(1 << 18);
  while (const std::size_t count = read(chunk)) {
    require_within(name, bytes.size() + count, limit);
    bytes.append(chunk.data(), count);
  }
  return {name, std::move(bytes)};
}

class Npz {
 public:
  explicit Npz(const std::filesystem::path& path) : name_(path.string()) {
    int code = 0;
    zip_.reset(zip_open(name_.c_str(), ZIP_RDONLY, &code));
    if (!zip_) fail("{}: the archive is truncated or damaged", name_);
    for (zip_int64_t entry = 0; entry < zip_get_num_entries(zip_.get(), 0); ++entry) {
      const char* name = zip_get_name(zip_.get(), entry, 0);
      if (const std::string_view array = name == nullptr ? "" : name; array.ends_with(".npy"))
        arrays_.emplace_back(array.substr(0, array.size() - 4));
    }
  }

  [[nodiscard]] std::vector<std::string> named_for(const ArrayRole& role) const {
    std::vector<std::string> found = arrays_;
    std::erase_if(found, [&](const std::string& array) {
      return !role.part_of(array) || (&role == &images_role && labels_role.part_of(array));
    });
    return found;
  }

  /// The one among `found`, or the only array of all.
  [[nodiscard]] std::string only(const std::vector<std::string>& found,
                                 const ArrayRole& role) const {
    if (found.size() == 1) return found.front();
    if (arrays_.size() == 1) return arrays_.front();
    fail("{0}: it does not say which of its arrays ({1}) holds the {2}; name them as {0}:ARRAY",
         name_, list(), role.name);
  }

  [[nodiscard]] InputFile unpack(const std::string& array) const {
    const std::string name = fmt::format("{}:{}", name_, array);
    const std::string entry = array + ".npy";
    zip_stat_t claim;
    if (zip_stat(zip_.get(), entry.c_str(), 0, &claim) != 0)
      fail("{}: there is no such array, only {}", name, list());
    require_within(name, claim.size, limits::npz_array_bytes);
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> stream(
        zip_fopen(zip_.get(), entry.c_str(), 0), zip_fclose);
    if (!stream) fail("{}: cannot unpack: {}", name, zip_strerror(zip_.get()));
    return drain(name, limits::npz_array_bytes, claim.size, [&](std::span<char> room) {
      const zip_int64_t count = zip_fread(stream.get(), room.data(), room.size());
      if (count < 0) fail("{}: cannot unpack: {}", name, zip_file_strerror(stream.get()));
      return static_cast<std::size_t>(count);
    });
  }

 private:
  [[nodiscard]] std::string list() const {
    return fmt::format("{:.200}", fmt::to_string(fmt::join(arrays_, ", ")));
  }

  std::string name_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
  std::vector<std::string> arrays_;
};

InputFile gunzip(const std::string& name) {
  const system::Stream file = system::open_file(name, system::Opening::read);
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> stream(
      file ? gzdopen(system::copy_descriptor(file.get()), "rb") : nullptr, gzclose);
  if (!stream) fail_from_errno(name, "open");
  return drain(name, limits::gzip_bytes, 0, [&](std::span<char> room) {
    const int count = gzread(stream.get(), room.data(), static_cast<unsigned>(room.size()));
    int code = Z_OK;
    gzerror(stream.get(), &code);
    if (code != Z_OK) fail("{}: the archive is truncated or damaged", name);
    return static_cast<std::size_t>(count);
  });
}

/// A file, and the array in it that the path names, if any.
std::pair<InputFile, std::string> split_array_name(const std::filesystem::path& path) {
  const std::string text = path.string();
  const std::size_t colon = lower_case(text).rfind(".npz:");
  if (std::error_code ignored; colon == std::string::npos || exists(path, ignored))
    return {InputFile(path), ""};
  return {InputFile(text.substr(0, colon + 4)), text.substr(colon + 5)};
}

/// The name of a zip archive's first entry is near its start.
bool is_npz(const InputFile& file) {
  const std::string head = file.head(512);
  return head.starts_with("PK\3\4") && head.find(".npy") != std::string::npos;
}

InputFile unpack_for(const ArrayRole& role, const std::filesystem::path& path) {
  auto [file, array] = split_array_name(path);
  if (array.empty() && !is_npz(file))
    return file.head(3) == "\x1f\x8b\x08" ? gunzip(file.name()) : std::move(file);
  const Npz npz(file.path());
  return npz.unpack(array.empty() ? npz.only(npz.named_for(role), role) : array);
}

}  // namespace

InputFile unpack_images(const std::filesystem::path& path) { return unpack_for(images_role, path); }

InputFile unpack_labels(const std::filesystem::path& path) { return unpack_for(labels_role, path); }

std::optional<InputFile> unpack_labels_of(const std::filesystem::path& path) {
  auto [file, array] = split_array_name(path);
  if (!is_npz(file)) return std::nullopt;
  const Npz npz(file.path());
  const std::vector<std::string> sets = npz.named_for(images_role);
  const auto part = images_role.part_of(array.empty() ? npz.only(sets, images_role) : array);
  const std::vector<std::string> all = npz.named_for(labels_role);
  std::vector<std::string> found = all;
  std::erase_if(found, [&](const std::string& name) { return labels_role.part_of(name) != part; });
  // "fine_labels" goes with "images", but "y_train" does not with "x_test".
  if (found.empty() && part.value_or("").empty()) found = all;
  if (found.empty()) return std::nullopt;
  return npz.unpack(npz.only(found, labels_role));
}

}  // namespace cnn
