#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/plan/plan.hpp"

namespace cnn {

/// How a model's layers have run so far. A plan for another size that keeps to them needs no other
/// programs, and no other packing of the weights.
class Habits {
 public:
  /// Adds the layers that it has not met.
  void learn(const Plan& plan);

  [[nodiscard]] bool has_met(const Task& layer) const { return layers_.contains(name_of(layer)); }
  /// Nothing if it is new, or if its algorithm cannot run it at this size.
  [[nodiscard]] std::optional<Choice> choice_for(const Task& layer) const;
  /// The group that began at the first of `layers`, if they still make it. Those that form freely
  /// are not remembered.
  [[nodiscard]] std::optional<Member> group_at(std::span<const Member> layers) const;

 private:
  using Name = std::pair<std::string, std::size_t>;
  struct Group {
    Choice choice;
    std::vector<std::pair<Name, const Algorithm*>> members;
  };

  static Name name_of(const Task& layer) {
    return {layer.layer.name, layer.layer.operation.index()};
  }

  std::map<Name, Choice> layers_;
  std::map<Name, Group> groups_;  ///< By their first layers.
};

}  // namespace cnn
