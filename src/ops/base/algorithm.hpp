#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/base/recipe.hpp"
#include "ops/base/task.hpp"

namespace cnn {

/// The values that the tuner may give each setting.
using SearchSpace = std::map<std::string, std::vector<int>>;

/// What a kernel asks of a chain that runs it as one of its links. Mirrors cl/conv/nvidia/link.h.
struct ChainLink {
  static constexpr int group_size = 256;
  /// What is left of a multiprocessor's memory is the cache that the other links need.
  static constexpr int most_local_bytes = 192 * 1024;

  /// For a kernel whose work-items share nothing beyond a warp, whatever its own groups.
  static ChainLink of_items(std::size_t items) { return {(items + group_size - 1) / group_size}; }

  std::size_t groups = 0;  ///< For a whole batch.
  int local_bytes = 0;     ///< The same at all sizes.
  bool passes_gate = false;
};

/// One way to run some kinds of layer, or of group. All but claim() and obstacle() are asked only
/// of tasks that it takes.
class Algorithm {
 public:
  virtual ~Algorithm() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  /// How many of `layers`, from the first on, it could run as one step; 0 for an algorithm of
  /// single layers. The planner keeps the part of which only the last output is read from outside.
  [[nodiscard]] virtual std::size_t claim(std::span<const Member> /*layers*/) const { return 0; }
  /// Whether it runs each member of a group as that member's own choice says.
  [[nodiscard]] virtual bool keeps_choices() const { return false; }
  /// Whether a group of any members takes no source and no weights but theirs.
  [[nodiscard]] virtual bool regroups_freely() const { return false; }
  /// Why it cannot run the task; empty if it can.
  [[nodiscard]] virtual std::string obstacle(const Task& task) const = 0;
  /// The rule of thumb: false leaves the task to an algorithm further down the list.
  [[nodiscard]] virtual bool suits(const Task& /*task*/) const { return true; }
  /// Whether nobody has timed it on such a device. It is then chosen only by beating the next one.
  [[nodiscard]] virtual bool must_win(const Task& /*task*/) const { return false; }

  /// The layouts that it can take for one input, and give its output; the best first.
  [[nodiscard]] virtual std::vector<Layout> reads(const Task& /*task*/, int /*input*/) const {
    return {channels_last};
  }
  [[nodiscard]] virtual std::vector<Layout> writes(const Task& /*task*/) const {
    return {channels_last};
  }

  /// Whether an input may be a part of another tensor that starts at any channel.
  [[nodiscard]] virtual bool reads_any_part() const { return false; }

  /// Sound settings for an untuned device.
  [[nodiscard]] virtual Settings guess(const Task& /*task*/) const { return {}; }
  /// For a task that had these settings at another size or batch: the best that keep its source and
  /// its weights.
  [[nodiscard]] virtual Settings resized(const Task& /*task*/, const Settings& settings) const {
    return settings;
  }
  [[nodiscard]] virtual SearchSpace search_space(const Task& /*task*/) const { return {}; }
  /// Whether values from the search space work together.
  [[nodiscard]] virtual bool allows(const Task& /*task*/, const Settings& /*settings*/) const {
    return true;
  }

  /// Empty unless its recipe is one launch that can be a link.
  [[nodiscard]] virtual std::optional<ChainLink> as_link(const Task& /*task*/,
                                                         const Settings& /*settings*/) const {
    return {};
  }

  /// How many times the rounding error of a plain fp32 sum it may make.
  [[nodiscard]] virtual double error_growth() const { return 1; }
  /// If it scales its sums so, and not as the layer's quantisation says.
  [[nodiscard]] virtual const ExactScaling* exact_scaling() const { return nullptr; }

  [[nodiscard]] virtual Recipe prepare(const Task& task, const Settings& settings) const = 0;

  /// Whether it has no obstacle, and has not failed its trial on the task's device.
  [[nodiscard]] bool takes(const Task& task) const;
  /// Whether settings from anywhere, such as a file, are valid for the task.
  [[nodiscard]] bool accepts(const Task& task, const Settings& settings) const;
};

/// An algorithm that takes just the groups that it claims.
class GroupAlgorithm : public Algorithm {
 public:
  [[nodiscard]] std::string obstacle(const Task& task) const final;
};

/// The group that an algorithm would run, from the first of `layers` on.
std::optional<Task> claimed_group(const Algorithm& algorithm, std::span<const Member> layers);

/// In the order in which an untuned plan considers them.
std::span<const Algorithm* const> all_algorithms();
/// Null if there is none of that name.
const Algorithm* find_algorithm(std::string_view name);

}  // namespace cnn
