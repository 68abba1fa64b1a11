#include "api/tuning_file.hpp"

#include "cnn/output_file.hpp"
#include "core/fail.hpp"
#include "engine/tune/tuning_table.hpp"

namespace cnn {

std::filesystem::path prepare_tuning_file(std::filesystem::path path) {
  if (path.empty()) path = default_tuning_file();
  if (path.empty()) fail("there is no cache folder for the results: set HOME or XDG_CACHE_HOME");
  std::error_code left_to_the_output_file;
  std::filesystem::create_directories(path.parent_path(), left_to_the_output_file);
  const OutputFile trial(path);
  return path;
}

std::vector<std::string> store_winner(const std::filesystem::path& path, const Task& task,
                                      const Choice& winner) {
  std::vector<std::string> warnings;
  std::optional<TuningTable> table = TuningTable::load(path);
  if (!table && std::filesystem::is_regular_file(path)) {
    std::filesystem::path aside = path;
    while (std::filesystem::exists(aside)) aside += ".unreadable";
    std::filesystem::rename(path, aside);
    warnings.push_back(
        fmt::format("{} could not be read, and is kept as {}", path.string(), aside.string()));
  }
  if (!table) table.emplace();
  table->record(task, winner);
  OutputFile file(path);
  file.write(table->to_json());
  file.commit();
  return warnings;
}

}  // namespace cnn
