#include "engine/plan/habits.hpp"

#include <algorithm>

namespace cnn {

void Habits::learn(const Plan& plan) {
  for (const Step& step : plan.steps) {
    if (!step.task) continue;
    const std::vector<Member>& members = step.task->members;
    if (members.empty()) {
      layers_.try_emplace(name_of(*step.task), step.choice);
      continue;
    }
    const bool is_new = !has_met(members.front().task);
    Group group{step.choice};
    for (const auto& [task, choice, sources] : members) {
      layers_.try_emplace(name_of(task), choice);
      group.members.emplace_back(name_of(task), choice.algorithm);
    }
    if (is_new && !step.choice.algorithm->regroups_freely())
      groups_.emplace(name_of(members.front().task), std::move(group));
  }
}

std::optional<Choice> Habits::choice_for(const Task& layer) const {
  const auto known = layers_.find(name_of(layer));
  if (known == layers_.end()) return {};
  const auto& [algorithm, settings] = known->second;
  if (!algorithm->takes(layer)) return {};
  Choice choice{algorithm, algorithm->resized(layer, settings)};
  if (!algorithm->accepts(layer, choice.settings)) return {};
  return choice;
}

std::optional<Member> Habits::group_at(std::span<const Member> layers) const {
  const auto known = groups_.find(name_of(layers.front().task));
  if (known == groups_.end()) return {};
  const auto& [choice, members] = known->second;
  layers = layers.first(std::min(layers.size(), members.size()));
  const auto described = [](const Member& member) {
    return std::pair(name_of(member.task), member.choice.algorithm);
  };
  if (!std::ranges::equal(layers, members, {}, described) || closed_length(layers) < layers.size())
    return {};
  Task group = group_of(layers);
  // A chain claims only short layers, and can run long ones.
  if (!choice.algorithm->keeps_choices() && !choice.algorithm->accepts(group, choice.settings))
    return {};
  return Member{std::move(group), choice};
}

}  // namespace cnn
