#include "io/model/open_sizes.hpp"

#include <fmt/ranges.h>

#include <map>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "graph/limits.hpp"
#include "graph/memo.hpp"

namespace cnn {
namespace {

/// What strides, patches and windows come to.
constexpr std::array usual_multiples{1, 2,   4,  8,   16,  32,  64,  14,  3,
                                     5, 128, 48, 224, 160, 256, 384, 512, 1024};
/// How far from a size its neighbours are looked for, one by one.
constexpr int farthest_neighbour = 128;

/// The sizes of the first input's open axes, but for its channels.
using Sides = std::vector<int>;

/// What the model takes along one side.
struct SideRule {
  int multiple = 0;  ///< Its multiples work, if they are large enough; 0 if none such is known.
  int below = 0;     ///< The nearest sizes that work; 0 if there is none.
  int above = 0;

  bool operator==(const SideRule&) const = default;
};

class SizeSearch {
 public:
  SizeSearch(const ModelData& model, const std::vector<Dims>& dims) : model_(&model), dims_(dims) {
    const GraphInput& first = model.graph.inputs.front();
    const std::size_t channels = first.channels_last ? 3 : 1;
    for (std::size_t axis = 0; axis < first.dims.size(); ++axis) {
      if (first.dims[axis] != 0 || (first.dims.size() >= 4 && axis == channels)) continue;
      axes_.push_back(axis);
      asked_.push_back(dims.front().at(axis));
    }
  }

  /// The least sides, from those asked for on, that work.
  std::optional<Sides> padded() {
    const std::optional<Sides> known = anchor();
    if (!known) return {};
    Sides sides = *known;
    for (std::size_t side = 0; side < sides.size(); ++side) {
      const int nearer = nearest(sides, side, 1);
      if (nearer != 0) sides[side] = nearer;
    }
    return sides;
  }

  /// Sentences on the sizes that work. Empty if none was found, since the size is then not at
  /// fault.
  std::string advice() {
    const std::optional<Sides> known = padded();
    if (!known || *known == asked_) return "";
    std::vector<std::pair<std::string, SideRule>> rules;
    for (std::size_t side = 0; side < axes_.size(); ++side) {
      if ((*known)[side] == asked_[side]) continue;
      const SideRule rule = rule_of(*known, side);
      if (rules.empty() || rules.back().second != rule) {
        rules.emplace_back(name_of(side), rule);
      } else {
        rules.back().first += " and " + name_of(side);
      }
    }
    std::string text;
    for (const auto& [names, rule] : rules) text += sentence(names, rule);
    return text;
  }

  /// Other inputs, such as masks, follow the first where they are open and were of its size.
  [[nodiscard]] std::vector<Dims> dims_with(const Sides& sides) const {
    std::vector<Dims> dims = dims_;
    for (std::size_t input = 0; input < dims.size(); ++input) {
      const Dims& declared = model_->graph.inputs[input].dims;
      std::size_t side = sides.size();
      for (std::size_t axis = declared.size(); axis-- > 0 && side > 0;) {
        if (declared[axis] == 0 && dims[input][axis] == asked_[side - 1] &&
            (input > 0 || axis == axes_[side - 1]))
          dims[input][axis] = sides[--side];
      }
    }
    return dims;
  }

 private:
  bool takes(const Sides& sides) {
    const auto [verdict, is_new] = tried_.try_emplace(sides, false);
    if (!is_new) return verdict->second;
    try {
      model_->graph_for(dims_with(sides), {});
    } catch (const InputError&) {
      return false;
    }
    return verdict->second = true;
  }

  bool takes(Sides sides, std::size_t side, int size) {
    sides[side] = size;
    return size > 0 && takes(sides);
  }

  /// Any sides that work, and are no smaller than those asked for.
  std::optional<Sides> anchor() {
    const auto is_wild = [](int size) { return size < 1 || size > limits::side; };
    if (asked_.empty() || std::ranges::any_of(asked_, is_wild)) return {};
    for (const bool square : {false, true}) {
      for (const int multiple : usual_multiples) {
        Sides sides = asked_;
        for (int& size : sides) size = round_up(square ? std::ranges::max(asked_) : size, multiple);
        if (takes(sides)) return sides;
      }
    }
    // Unpadded convolutions leave a remainder.
    for (Sides sides(asked_.size(), round_up(std::ranges::max(asked_), 256));
         sides.front() % 256 < 32; std::ranges::fill(sides, sides.front() + 1)) {
      if (takes(sides)) return sides;
    }
    return {};
  }

  /// From the size asked for, up or down by `step`. The other sides are as `known`, which works.
  int nearest(const Sides& known, std::size_t side, int step) {
    const int reach = std::max(farthest_neighbour, (known[side] - asked_[side]) * step);
    for (int distance = 0; distance <= reach; ++distance) {
      if (const int size = asked_[side] + distance * step; takes(known, side, size)) return size;
    }
    return 0;
  }

  SideRule rule_of(const Sides& known, std::size_t side) {
    SideRule rule{.below = nearest(known, side, -1), .above = known[side]};
    std::array multiples = usual_multiples;
    std::ranges::sort(multiples);
    for (const int multiple : multiples) {
      const int first = round_up(rule.above, multiple);
      const auto works = [&](int turns) { return takes(known, side, first + turns * multiple); };
      if (!std::ranges::all_of(std::array{0, 1, 2, 3, 5, 8, 16}, works)) continue;
      rule.multiple = multiple;
      break;
    }
    return rule;
  }

  [[nodiscard]] std::string name_of(std::size_t side) const {
    const GraphInput& first = model_->graph.inputs.front();
    const std::size_t height = first.channels_last ? 1 : 2;
    if (first.dims.size() != 4 || axes_[side] < height) return fmt::format("axis {}", axes_[side]);
    return axes_[side] == height ? "height" : "width";
  }

  static std::string sentence(const std::string& names, const SideRule& rule) {
    const auto [multiple, below, above] = rule;
    std::string demand;
    if (multiple > 1) {
      const bool only = above % multiple == 0 && (below == 0 || above - below == multiple);
      demand = fmt::format("{} be a multiple of {}", only ? "must" : "can", multiple);
    }
    if (below == 0 && multiple > 0 && above > multiple)
      demand += fmt::format("{} be at least {}", demand.empty() ? "must" : ", and must", above);
    if (demand.empty()) demand = "can have only some sizes";
    if (below == 0)
      return fmt::format("\nIts {} {}; the nearest that works is {}", names, demand, above);
    return fmt::format("\nIts {} {}; the nearest that work are {} and {}", names, demand, below,
                       above);
  }

  const ModelData* model_;
  std::vector<Dims> dims_;
  std::vector<std::size_t> axes_;
  Sides asked_;
  std::map<Sides, bool> tried_;
};

}  // namespace

Graph graph_at(const ModelData& model, const std::vector<Dims>& dims) {
  try {
    return model.graph_for(dims, model.inner_outputs);
  } catch (const InputError& error) {
    const std::string advice = SizeSearch(model, dims).advice();
    if (advice.empty() && model.graph.memo) model.graph.memo->forget_unused();
    fail(error.missing(), "{}{}", error.what(), advice);
  }
}

std::vector<Dims> padded_dims(const ModelData& model, const std::vector<Dims>& dims) {
  SizeSearch search(model, dims);
  if (const std::optional<Sides> sides = search.padded()) return search.dims_with(*sides);
  graph_at(model, dims);  // Which says why, unless it has no side to pad.
  return dims;
}

}  // namespace cnn
