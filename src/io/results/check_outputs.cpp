#include <map>
#include <set>

#include "cnn/output_file.hpp"
#include "core/fail.hpp"
#include "core/output_target.hpp"
#include "io/images/picture_folder.hpp"
#include "io/results/earlier_results.hpp"
#include "system/files.hpp"

namespace cnn {
namespace {

namespace fs = std::filesystem;

/// A file has one size and one time under all its names, so only those that agree are compared.
using FileStamp = std::pair<std::uintmax_t, fs::file_time_type>;

FileStamp stamp_of(const fs::path& path) {
  std::error_code ignored;
  return {fs::file_size(path, ignored), fs::last_write_time(path, ignored)};
}

void refuse_replacing(std::span<const fs::path> outputs, std::span<const fs::path> inputs) {
  std::error_code ignored;
  std::multimap<FileStamp, fs::path> existing;
  for (const fs::path& output : outputs) {
    if (!system::is_device_or_pipe(output) && fs::is_regular_file(output, ignored))
      existing.emplace(stamp_of(output), output);
  }
  if (existing.empty()) return;
  for (const fs::path& input : inputs) {
    const bool folder = fs::is_directory(input, ignored);
    for (const fs::path& file : folder ? list_pictures(input).pictures : std::vector{input}) {
      for (auto [next, end] = existing.equal_range(stamp_of(file)); next != end; ++next) {
        if (fs::equivalent(next->second, file, ignored))
          fail("{}: writing it would destroy the input {}", next->second.string(), file.string());
      }
    }
  }
}

bool would_be_lost(const PlannedOutput& output) {
  std::error_code ignored;
  return !is_written_directly(output.path) && fs::is_regular_file(output.path, ignored) &&
         !fs::is_empty(output.path, ignored) && !is_earlier_result(output.path, output.kind);
}

}  // namespace

void check_outputs(std::span<const fs::path> outputs, std::span<const fs::path> inputs) {
  refuse_replacing(outputs, inputs);
  std::set<fs::path> taken;
  for (const fs::path& output : outputs) {
    if (output.empty() || system::is_device_or_pipe(output)) continue;
    if (!taken.insert(system::comparable(destination(output))).second)
      fail("{}: two outputs cannot share one file", output.string());
    const OutputFile trial(output);
  }
}

void check_outputs(std::span<const PlannedOutput> outputs, std::span<const fs::path> inputs,
                   bool force) {
  std::vector<fs::path> paths;
  for (const PlannedOutput& output : outputs) paths.push_back(output.path);
  check_outputs(paths, inputs);
  for (const PlannedOutput& output : outputs) {
    if (force || !would_be_lost(output)) continue;
    fail(Missing::force, "{}: it already exists{}", output.path.string(),
         output.kind == OutputKind::data ? "" : ", and is not an earlier result of the same kind");
  }
}

}  // namespace cnn
