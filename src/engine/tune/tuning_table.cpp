#include "engine/tune/tuning_table.hpp"

#include <array>
#include <cmath>

#include "core/cache_folder.hpp"
#include "core/cached_file.hpp"
#include "core/fail.hpp"
#include "graph/elementwise.hpp"
#include "json/json.hpp"

namespace cnn {
namespace {

constexpr int format_version = 1;
constexpr std::string_view apart = "apart";
constexpr std::uintmax_t largest_tuning_file = 16 << 20;

Settings to_settings(const Json& object) {
  if (!object.is_object()) fail_expecting("an object", object);
  Settings settings;
  for (const auto& setting : object.items()) settings[setting.key()] = to_int(setting.value());
  return settings;
}

std::string describe_window(const Window& window) {
  const auto& [size, stride, dilation, padding] = window;
  return fmt::format("{}x{} stride {}x{} dilation {}x{} padding {},{},{},{}", size.height,
                     size.width, stride.height, stride.width, dilation.height, dilation.width,
                     padding.top, padding.left, padding.bottom, padding.right);
}

/// Stored files hold these words, so they stay. The rest of a convolution's lists has no part in
/// them: it bears little on the best tiles.
std::string describe_one(const Task& task, bool with_pool, bool with_residual) {
  const Convolution* convolution = task.convolution();
  Shape output = task.output.shape;
  if (convolution != nullptr && !with_pool) {
    const Extent positions = convolution->window.positions(task.input().shape);
    output = {output.channels, positions.height, positions.width};
  }
  std::string text = fmt::format("{} {} to {}", to_string(task.input().element),
                                 to_string(task.input().shape), to_string(output));
  if (convolution == nullptr) return text;
  text += ", " + (convolution->window == same_3x3 ? "3x3" : describe_window(convolution->window));
  if (convolution->groups > 1) text += fmt::format(", {} groups", convolution->groups);
  if (convolution->pooled && with_pool) text += ", pooled";
  if (added_tensor(convolution->epilogue, 0) && with_residual) text += ", residual";
  return text;
}

/// Its description, then those that it had when convolutions took in less.
std::vector<std::string> descriptions_of(const Task& task) {
  const Convolution* convolution = task.convolution();
  if (convolution == nullptr || !convolution->pooled || convolution->epilogue.empty())
    return {describe_layer(task)};
  return {describe_layer(task), describe_one(task, true, false), describe_one(task, false, false)};
}

}  // namespace

std::string describe_layer(const Task& task) {
  std::string text;
  for (const Task& layer : task.layers())
    text += (text.empty() ? "" : "; ") + describe_one(layer, true, true);
  return text;
}

TuningTable::Key TuningTable::Key::of(const Task& task) {
  return {task.device.info.name, describe_layer(task), task.batch(), task.device.info.driver};
}

std::optional<Choice> TuningTable::Entry::choice_for(const Task& task) const {
  if (algorithm == apart && !task.members.empty()) return Choice{};
  const Algorithm* found = find_algorithm(algorithm);
  if (found == nullptr) return {};
  // A setting that is newer than the entry takes the algorithm's guess.
  Settings completed = settings;
  if (found->obstacle(task).empty()) completed.merge(found->guess(task));
  if (!found->accepts(task, completed)) return {};
  return Choice{found, completed};
}

TuningTable TuningTable::parse(std::string_view json) {
  const Json document = parse_json(json);
  Fields root(document);
  if (root.required("version", to_int) != format_version)
    fail("its format is not version {}", format_version);
  const Json& entries = root.at("entries");
  if (!entries.is_array()) fail_expecting("a list", entries);
  TuningTable table;
  for (const Json& item : entries) {
    Fields entry(item);
    const Key key{entry.required("device", to_text), entry.required("layer", to_text),
                  entry.required("batch", to_int), entry.required("driver", to_text)};
    table.entries_.emplace(
        key, Entry{entry.required("algorithm", to_text), entry.required("settings", to_settings)});
  }
  return table;
}

std::optional<TuningTable> TuningTable::load(const std::filesystem::path& path) {
  std::error_code unreadable;
  if (std::filesystem::file_size(path, unreadable) > largest_tuning_file) return {};
  try {
    return parse(read_cached_file(path));
  } catch (const InputError&) {
    return {};
  }
}

const TuningTable& TuningTable::shipped() {
  static const TuningTable all = [] {
    const std::map<std::string_view, std::string_view> files{
#include "tuning_files.inc"
    };
    TuningTable table;
    for (const auto& [name, json] : files) table.entries_.merge(parse(json).entries_);
    return table;
  }();
  return all;
}

std::optional<Choice> TuningTable::find(const Task& task) const {
  if (entries_.empty()) return {};
  Key key = Key::of(task);
  for (const std::string& description : descriptions_of(task)) {
    key.layer = description;
    for (auto [entry, end] = entries_.equal_range(key); entry != end; ++entry) {
      if (std::optional<Choice> choice = entry->second.choice_for(task)) return choice;
    }
  }
  return {};
}

std::optional<Choice> TuningTable::find_similar(const Task& task) const {
  const Key wanted = Key::of(task);
  const auto first = entries_.lower_bound({wanted.device, wanted.layer, (wanted.batch + 1) / 2});
  const auto end = entries_.lower_bound({wanted.device, wanted.layer, 2 * wanted.batch + 1});
  const auto nearest = std::ranges::min_element(first, end, {}, [&](const auto& entry) {
    return std::abs(std::log(1.0 * entry.first.batch / wanted.batch));
  });
  return nearest == end ? std::nullopt : nearest->second.choice_for(task);
}

void TuningTable::record(const Task& task, const Choice& choice) {
  const Key key = Key::of(task);
  entries_.erase(key);
  entries_.emplace(key, Entry{std::string(name_of(choice)), choice.settings});
}

std::string TuningTable::to_json() const {
  std::string lines;
  for (const auto& [key, entry] : entries_) {
    const nlohmann::ordered_json line{{"device", key.device},         {"driver", key.driver},
                                      {"batch", key.batch},           {"layer", key.layer},
                                      {"algorithm", entry.algorithm}, {"settings", entry.settings}};
    lines += (lines.empty() ? "\n" : ",\n") + line.dump();
  }
  return fmt::format("{{\"version\": {}, \"entries\": [{}\n]}}\n", format_version, lines);
}

std::string_view name_of(const Choice& choice) {
  return choice.algorithm != nullptr ? choice.algorithm->name() : apart;
}

std::filesystem::path default_tuning_file() {
  const std::filesystem::path folder = cache_folder();
  return folder.empty() ? folder : folder / "tuning.json";
}

}  // namespace cnn
