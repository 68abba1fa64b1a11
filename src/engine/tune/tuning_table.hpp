#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "engine/plan/plan.hpp"

namespace cnn {

/// The best measured choice for each device, layer or group, precision and batch.
class TuningTable {
 public:
  /// Throws an InputError that names the cause.
  static TuningTable parse(std::string_view json);
  /// Nothing if the file is missing or damaged: a plan is sound without it.
  static std::optional<TuningTable> load(const std::filesystem::path& path);
  /// The tables of tuning/, which are part of the library.
  static const TuningTable& shipped();

  /// Only for the same driver and batch, and only what the algorithm still accepts.
  [[nodiscard]] std::optional<Choice> find(const Task& task) const;
  /// For any driver, and the nearest batch within a factor of two.
  [[nodiscard]] std::optional<Choice> find_similar(const Task& task) const;

  void record(const Task& task, const Choice& choice);
  [[nodiscard]] std::string to_json() const;

 private:
  struct Key {
    std::string device;
    std::string layer;
    int batch = 0;
    std::string driver;

    static Key of(const Task& task);
    [[nodiscard]] auto members() const { return std::tie(device, layer, batch, driver); }
    bool operator<(const Key& other) const { return std::less{}(members(), other.members()); }
  };
  struct Entry {
    std::string algorithm;
    Settings settings;

    [[nodiscard]] std::optional<Choice> choice_for(const Task& task) const;
  };

  std::multimap<Key, Entry> entries_;  ///< A file may hold one for each hash.
};

/// All about a task that bears on its speed, but for the device and the batch.
std::string describe_layer(const Task& task);

/// Its algorithm's name, or "apart".
std::string_view name_of(const Choice& choice);

/// In the user's cache folder; empty if there is none.
std::filesystem::path default_tuning_file();

}  // namespace cnn
