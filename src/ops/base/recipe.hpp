#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "device/capabilities.hpp"
#include "ops/base/constant.hpp"
#include "ops/base/program_text.hpp"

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
/// The two buffers that hold the recipe's pooled constants. Its own starts with a PoolPlace for
/// each.
struct OwnPool {};
struct SharedPool {};
struct OverflowFlag {};
/// What a kernel writes to the flag: the value of its first layer.
struct LayerNumber {};
struct ImageCount {};
struct SizeTable {};
/// For what would otherwise make two programs of one.
struct Number {
  int value = 0;
};
}  // namespace argument

using Argument = std::variant<argument::Input, argument::Output, argument::Scratch,
                              argument::Constant, argument::OwnPool, argument::SharedPool,
                              argument::OverflowFlag, argument::LayerNumber, argument::ImageCount,
                              argument::SizeTable, argument::Number>;

struct PoolPlace {
  std::int32_t is_shared = 0;
  std::uint32_t offset = 0;
};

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
  ProgramText source;  ///< If its kernel is not in the recipe's.
  std::function<WorkSizes(std::size_t images)> sizes;  ///< If set, it stands for `groups`.
  std::vector<std::int32_t> size_table{0};             ///< Its source's open sizes.
};

struct Recipe {
  ProgramText source;
  Instructions instructions = Instructions::portable;
  std::vector<Launch> launches;
  std::vector<Constant> constants;
  /// For a kernel that finds its constants through a table, so that any grouping of a model's
  /// layers can read one copy of them.
  std::vector<Constant> pooled;
  std::vector<std::size_t> scratch_bytes;  ///< Buffers that keep nothing from step to step.
  /// If there are any, a RoutineProgram gives it its source.
  std::set<std::string> routines;
  std::string users_file;  ///< If the source is a user's, whose faults are then bad input.

  [[nodiscard]] const std::string& source_of(const Launch& launch) const {
    return (launch.source.empty() ? source : launch.source).text();
  }
  [[nodiscard]] std::size_t pooled_bytes() const {
    std::size_t bytes = 0;
    for (const Constant& constant : pooled) bytes += constant.bytes + ConstantPool::alignment;
    return bytes;
  }
  [[nodiscard]] std::size_t constant_bytes() const {
    std::size_t bytes = 0;
    for (const std::vector<Constant>* list : {&constants, &pooled}) {
      for (const Constant& constant : *list) bytes += constant.bytes;
    }
    return bytes;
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

}  // namespace cnn
