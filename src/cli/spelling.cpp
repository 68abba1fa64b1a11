#include "spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace cnn::cli {
namespace {

/// The fewest letters to insert, delete or replace.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t at = 1; at < costs.size(); ++at) {
      const std::size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(costs[at], std::min({replaced, costs[at] + 1, costs[at - 1] + 1}));
    }
  }
  return costs.back();
}

}  // namespace

std::optional<std::string> closest_to(std::string_view typed,
                                      std::span<const std::string> choices) {
  std::optional<std::string> closest;
  std::size_t least = 3;
  for (const std::string& choice : choices) {
    // Such as --batch-size for --batch, or --out for --output.
    const bool same_start =
        typed.size() > 4 && (typed.starts_with(choice) || choice.starts_with(typed));
    const std::size_t distance = same_start ? 1 : edit_distance(typed, choice);
    if (distance < least && choice != typed) {
      closest = choice;
      least = distance;
    }
  }
  return closest;
}

}  // namespace cnn::cli
