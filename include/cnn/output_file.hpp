#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#pragma GCC visibility push(default)
namespace cnn {

/// A file that appears whole, on commit(), or not at all: until then an earlier one stays intact.
/// Pipes, terminals and the process's standard streams are written directly.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view text);

  template <class Values>
  void write_values(const Values& values) {
    const auto bytes = std::as_bytes(std::span(values));
    write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }

  /// Moves the place of the next write, forwards or back. A pipe cannot.
  void skip(std::int64_t bytes);

  /// Without `to_disk` a power cut may damage the file, which suits one that can be made again.
  void commit(bool to_disk = true);

 private:
  void require(bool success) const;

  std::filesystem::path path_;
  std::filesystem::path draft_;  ///< Empty if writing directly.
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, std::fclose};
};

/// For a signal handler that ends the process: removes the hidden drafts of all OutputFiles.
void remove_unfinished_output() noexcept;

/// For use before the work starts. Throws an InputError if an output cannot be written, or names
/// an input, a picture in an input folder, or another output. Empty paths are passed over.
void check_outputs(std::span<const std::filesystem::path> outputs,
                   std::span<const std::filesystem::path> inputs);

enum class OutputKind {
  data,  ///< Weights, images, labels and raw dumps, which are never taken for an earlier result.
  predictions,
  logits,
  tensor,
  picture,
  report,
  trace,
  tuning,
  kernel_source,
  detections,
};

struct PlannedOutput {
  std::filesystem::path path;
  OutputKind kind = OutputKind::data;
};

/// The same, and without `force` also if an output would replace anything but an empty file or an
/// earlier result of its own kind, which is known by its content.
void check_outputs(std::span<const PlannedOutput> outputs,
                   std::span<const std::filesystem::path> inputs, bool force);

/// Adds a last line with a checksum, by which a file that has not been edited since is known.
void save_kernel_source(const std::filesystem::path& path, std::string_view source);

}  // namespace cnn
#pragma GCC visibility pop
