#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "device/capabilities.hpp"

// What an algorithm hands to the engine: plain data that says how to run one step.
namespace cnn {

namespace argument {
struct Input {
  int index = 0;
};
struct Output {};
struct Scratch {
  int index = 0;
};
struct Constant {
  int index = 0;
};
struct OverflowFlag {};
/// What a kernel writes to the flag: the value of its first layer.
struct LayerNumber {};
struct ImageCount {};
/// For what would otherwise make two programs of one.
struct Number {
  int value = 0;
};
}  // namespace argument

using Argument = std::variant<argument::Input, argument::Output, argument::Scratch,
                              argument::Constant, argument::OverflowFlag, argument::LayerNumber,
                              argument::ImageCount, argument::Number>;

/// A number that depends on how many images a batch holds.
using PerBatch = std::function<std::size_t(std::size_t images)>;

/// Work-items along three axes. A local size of 0 leaves the work-groups to the driver.
struct WorkSizes {
  std::array<std::size_t, 3> global{1, 1, 1};
  std::array<std::size_t, 3> local{};
};

struct Launch {
  std::string kernel;
  int group_size = 1;
  PerBatch groups;
  std::vector<Argument> arguments;
  bool once = false;   ///< Runs only when the step has been given other buffers.
  std::string source;  ///< If its kernel is not in the recipe's.
  std::function<WorkSizes(std::size_t images)> sizes;  ///< If set, it stands for `groups`.
};

/// A buffer that is filled once and belongs to one step, such as packed weights.
struct Constant {
  std::size_t bytes = 0;
  std::function<void(std::span<std::byte>)> fill;  ///< Must write every byte.
};

struct Recipe {
  std::string source;
  Instructions instructions = Instructions::portable;
  std::vector<Launch> launches;
  std::vector<Constant> constants;
  std::vector<std::size_t> scratch_bytes;  ///< Buffers that keep nothing from step to step.
  /// If there are any, `source` is put together from them, and may be from other steps' too.
  std::set<std::string> routines;
  std::string users_file;  ///< If the source is a user's, whose faults are then bad input.

  [[nodiscard]] const std::string& source_of(const Launch& launch) const {
    return launch.source.empty() ? source : launch.source;
  }
  argument::Constant add(Constant constant) {
    constants.push_back(std::move(constant));
    return {static_cast<int>(constants.size()) - 1};
  }
  argument::Scratch add_scratch(std::size_t bytes) {
    scratch_bytes.push_back(bytes);
    return {static_cast<int>(scratch_bytes.size()) - 1};
  }
};

inline std::set<std::string_view> sources_of(std::span<const Recipe> recipes) {
  std::set<std::string_view> sources;
  for (const Recipe& recipe : recipes) {
    for (const Launch& launch : recipe.launches) sources.insert(recipe.source_of(launch));
  }
  return sources;
}

inline Constant filled_with(std::size_t bytes, int byte) {
  return {bytes, [byte](std::span<std::byte> data) {
            std::ranges::fill(data, static_cast<std::byte>(byte));
          }};
}

}  // namespace cnn
