#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/context.hpp"
#include "engine/plan/plan.hpp"

// A path whose speed on a device is unknown becomes its default only by beating the proven one.
// The winner then has its trial like any other step, and if it fails the rest compete again.
namespace cnn {

struct Contest {
  Task task;
  /// The first is the proven one. For a group, that has no algorithm: its members run apart.
  std::vector<Choice> entrants;

  /// The rule of thumb's choice, and those before it in the list that must win to be chosen.
  static Contest for_layer(const Task& task);

  /// One verdict holds for all the contests of a kind, in any model.
  [[nodiscard]] std::string kind() const;
  /// Nothing until one of its kind has been held on this device, by this run or an earlier one.
  [[nodiscard]] std::optional<Choice> winner(const Context& context) const;
};

/// Holds the contests of one set-up, for as long as a first start may be kept waiting.
class Referee {
 public:
  /// Holds one of each kind, those with the most work first. Returns whether any got a verdict.
  bool hold(Context& context, std::span<const Contest> contests);

 private:
  double spent_seconds_ = 0;
  double longest_heat_seconds_ = 0;
};

}  // namespace cnn
