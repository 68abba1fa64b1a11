#include "engine/tune/tuning_table.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/fail.hpp"
#include "ops/base/source.hpp"

namespace cnn {
namespace {

constexpr int format_version = 1;
constexpr std::uintmax_t largest_tuning_file = 16 << 20;

/// Every number is read as an int, which the JSON library would narrow unchecked.
bool check_as_parsed(int depth, nlohmann::json::parse_event_t, const nlohmann::json& value) {
  if (depth > 8) fail("it is nested too deeply");
  if (value.is_number() && std::abs(value.get<double>()) > std::numeric_limits<int>::max()) {
    fail("the number {} is too large", value.dump());
  }
  return true;
}

std::string describe_window(const Window& window) {
  const auto& [size, stride, dilation, padding] = window;
  return fmt::format("{}x{} stride {}x{} dilation {}x{} padding {},{},{},{}", size.height,
                     size.width, stride.height, stride.width, dilation.height, dilation.width,
                     padding.top, padding.left, padding.bottom, padding.right);
}

}  // namespace

std::string describe_layer(const Task& task) {
  constexpr std::array elements{"fp32", "tf32", "fp16", "bf16", "int8"};
  std::string text = fmt::format("{} {} to {}", elements.at(static_cast<int>(task.input().element)),
                                 to_string(task.input().shape), to_string(task.output.shape));
  if (const Convolution* convolution = task.convolution()) {
    const bool usual = convolution->window == same_3x3;
    text += ", " + (usual ? "3x3" : describe_window(convolution->window));
    if (convolution->groups > 1) text += fmt::format(", {} groups", convolution->groups);
    if (convolution->pooled) text += ", pooled";
    if (task.inputs.size() > 1) text += ", residual";
  }
  return text;
}

TuningTable::Key TuningTable::Key::of(const Task& task) {
  static const std::string kernels = fmt::format("{:016x}", kernels_fingerprint());
  return {task.device.info.name, describe_layer(task), task.batch(), task.device.info.driver,
          kernels};
}

std::optional<Choice> TuningTable::Entry::choice_for(const Task& task) const {
  const Algorithm* found = find_algorithm(algorithm);
  if (found == nullptr || !found->accepts(task, settings)) return {};
  return Choice{found, settings};
}

TuningTable TuningTable::parse(std::string_view json) {
  try {
    const auto document = nlohmann::json::parse(json, check_as_parsed);
    if (document.at("version") != format_version)
      fail("its format is not version {}", format_version);
    TuningTable table;
    for (const auto& entry : document.at("entries")) {
      const Key key{entry.at("device"), entry.at("layer"), entry.at("batch"), entry.at("driver"),
                    entry.at("kernels")};
      table.entries_[key] = {entry.at("algorithm"), entry.at("settings").get<Settings>()};
    }
    return table;
  } catch (const nlohmann::json::exception& error) {
    fail("{}", error.what());
  }
}

std::optional<TuningTable> TuningTable::load(const std::filesystem::path& path) {
  std::error_code unreadable;
  if (std::filesystem::file_size(path, unreadable) > largest_tuning_file) return {};
  try {
    return parse((std::ostringstream{} << std::ifstream(path).rdbuf()).str());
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
  const auto found = entries_.find(Key::of(task));
  return found == entries_.end() ? std::nullopt : found->second.choice_for(task);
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
  entries_[Key::of(task)] = {std::string(choice.algorithm->name()), choice.settings};
}

std::string TuningTable::to_json() const {
  std::string lines;
  for (const auto& [key, entry] : entries_) {
    const nlohmann::ordered_json line{{"device", key.device},      {"driver", key.driver},
                                      {"kernels", key.kernels},    {"batch", key.batch},
                                      {"layer", key.layer},        {"algorithm", entry.algorithm},
                                      {"settings", entry.settings}};
    lines += (lines.empty() ? "\n" : ",\n") + line.dump();
  }
  return fmt::format("{{\"version\": {}, \"entries\": [{}\n]}}\n", format_version, lines);
}

std::filesystem::path default_tuning_file() {
  const std::filesystem::path name = "cnn_cifar/tuning.json";
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return cache / name;
  const char* home = std::getenv("HOME");
  return home != nullptr ? home / (".cache" / name) : std::filesystem::path{};
}

}  // namespace cnn
