#include "io/labels/label_check.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "core/fail.hpp"

namespace cnn {
namespace {

// A rival is clearly right if, on the images where it differs, it passes three tests.
/// Predictions that have nothing to do with the labels fit it so well once in so many runs.
constexpr double odds_against_chance = 1000;
/// A model that is torn between the two readings favours it so much once in so many runs.
constexpr double odds_against_tie = 20;
/// It goes this share of the way from chance to all. An untrained network sorts images by colour,
/// which a large set shows beyond doubt; but it does not get that far.
constexpr double least_kappa = 0.3;

/// Chernoff's bound: `hits` or more in `trials` have a probability of at most exp(-surprise).
double surprise(double hits, double trials, double chance) {
  if (hits <= chance * trials) return 0;
  const double misses = trials - hits;
  return hits * std::log(hits / (trials * chance)) +
         (misses > 0 ? misses * std::log(misses / (trials * (1 - chance))) : 0);
}

class Jury {
 public:
  Jury(std::span<const int> labels, const Results& results)
      : labels_(labels), results_(&results), classes_(static_cast<int>(results.classes)) {
    for (const Prediction& prediction : results.predictions) ++predicted_[prediction.label];
  }

  [[nodiscard]] std::size_t agreeing(std::span<const int> reading) const {
    std::size_t count = 0;
    for (std::size_t image = 0; image < labels_.size(); ++image) count += hit(reading, image);
    return count;
  }

  /// `choices` is the logarithm of how many readings it was picked from, and `fitted` how many
  /// predictions went into making it.
  [[nodiscard]] bool prefers(std::span<const int> rival, double choices, int fitted = 0) const {
    double disputed = 0;
    double gains = 0;
    double losses = 0;
    double expected = 0;
    for (std::size_t image = 0; image < labels_.size(); ++image) {
      if (rival[image] == labels_[image] || answer(image) < 0) continue;
      ++disputed;
      gains += hit(rival, image);
      losses += hit(labels_, image);
      expected += share_of(rival[image]);
    }
    const double spare = gains - fitted;
    return spare > 2 * losses && gains - expected >= least_kappa * (disputed - expected) &&
           surprise(gains, disputed, expected / disputed) >
               std::log(odds_against_chance) + choices &&
           surprise(spare, spare + losses, 0.5) >
               std::log(odds_against_tie * (fitted > 0 ? classes_ : 1));
  }

  /// Whether the labels are all right, or fit too well for chance.
  [[nodiscard]] bool bears_out() const {
    const auto images = static_cast<double>(labels_.size());
    const auto hits = static_cast<double>(agreeing(labels_));
    double expected = 0;
    for (const int label : labels_) expected += share_of(label);
    return hits == images ||
           (hits - expected >= least_kappa * (images - expected) &&
            surprise(hits, images, expected / images) > std::log(odds_against_chance));
  }

  /// Whether a rival does better from any image to the last.
  [[nodiscard]] bool prefers_at_end(std::span<const int> rival) const {
    int lead = 0;
    for (std::size_t image = labels_.size(); image-- > 0 && lead <= 0;)
      lead += hit(rival, image) - hit(labels_, image);
    return lead > 0;
  }

  /// The usual other ways to number classes.
  [[nodiscard]] std::vector<RivalReading> renumberings() const {
    std::vector<RivalReading> rivals;
    const auto [least, most] = std::ranges::minmax(labels_);
    if (least > 0) {
      rivals.push_back({mapped([](int label) { return label - 1; }),
                        "they count from 1. Classes count from 0, so make each one lower"});
    }
    if (most + 1 < classes_) {
      rivals.push_back({mapped([](int label) { return label + 1; }),
                        "the model's class 0 is a background. Make each one higher"});
    }
    if (classes_ > 10) {
      std::vector<std::string> numerals(classes_);
      for (int label = 0; label < classes_; ++label) numerals[label] = std::to_string(label);
      rivals.push_back({mapped([ranks = ranks_of(numerals)](int label) { return ranks.at(label); }),
                        "the model has its classes in text order (0, 1, 10, 11, 2). Tell it their "
                        "names in that order"});
    }
    return rivals;
  }

  /// The renumbering that fits best, if it is clearly right.
  [[nodiscard]] std::vector<int> better_order() const {
    std::map<int, int> moves = likeliest_classes();
    std::erase_if(moves, [](const auto& move) { return move.first == move.second; });
    const auto moved = [&](int label) { return moves.contains(label) ? moves.at(label) : label; };
    // Where most labels stay, others can only trade places. A class that merely goes to another is
    // one that the model gets wrong.
    if (2 * std::ranges::count_if(labels_, [&](int label) { return moves.contains(label); }) <=
        std::ssize(labels_)) {
      moves = cycles_in(moves);
    }
    std::vector<int> rival = mapped(moved);
    const int count = static_cast<int>(moves.size());
    double choices = 0;
    for (int move = 0; move < count; ++move) choices += std::log(classes_ - move);
    return prefers(rival, choices, count) ? rival : std::vector<int>();
  }

 private:
  [[nodiscard]] int answer(std::size_t image) const { return results_->predictions[image].label; }
  [[nodiscard]] bool hit(std::span<const int> reading, std::size_t image) const {
    return reading[image] >= 0 && reading[image] == answer(image);
  }

  /// Chance goes by how often the model gives a class, so one that always gives it proves nothing.
  [[nodiscard]] double share_of(int label) const {
    const auto found = predicted_.find(label);
    return found == predicted_.end() ? 0 : found->second / static_cast<double>(labels_.size());
  }

  [[nodiscard]] std::vector<int> mapped(const auto& map) const {
    std::vector<int> reading(labels_.size());
    std::ranges::transform(labels_, reading.begin(), map);
    return reading;
  }

  /// Gives labels a class each, the commonest pairs first, and no class twice.
  [[nodiscard]] std::map<int, int> likeliest_classes() const {
    std::map<std::pair<int, int>, int> counts;
    for (std::size_t image = 0; image < labels_.size(); ++image) {
      if (answer(image) >= 0) ++counts[{labels_[image], answer(image)}];
    }
    std::set<std::tuple<int, bool, int, int>> pairs;
    for (const auto& [pair, count] : counts)
      pairs.emplace(-count, pair.first != pair.second, pair.first, pair.second);
    std::map<int, int> classes;
    std::set<int> taken;
    for (const auto& [count, differs, label, given] : pairs) {
      if (!classes.contains(label) && taken.insert(given).second) classes[label] = given;
    }
    return classes;
  }

  static std::map<int, int> cycles_in(std::map<int, int> moves) {
    std::map<int, int> cycles;
    while (!moves.empty()) {
      const int start = moves.begin()->first;
      std::map<int, int> chain;
      int label = start;
      while (moves.contains(label)) label = chain.insert(moves.extract(label)).position->second;
      if (label == start) cycles.merge(chain);
    }
    return cycles;
  }

  std::span<const int> labels_;
  const Results* results_;
  int classes_;
  std::map<int, double> predicted_;
};

}  // namespace

void weigh_readings(std::span<const int> labels, const LabelReadings& readings,
                    const Results& results) {
  if (labels.size() != results.predictions.size())
    fail("there are {} predictions for {} labels", results.predictions.size(), labels.size());
  if (labels.empty()) return;
  const Jury jury(labels, results);
  std::vector<RivalReading> rivals = readings.rivals;
  if (readings.order_is_assumed) std::ranges::move(jury.renumberings(), std::back_inserter(rivals));
  // The caller may have cut the labels short.
  std::erase_if(rivals, [&](const auto& rival) { return rival.labels.size() < labels.size(); });

  const double choices = std::log(std::max<double>(1, std::ssize(rivals)));
  const bool gap = std::ranges::any_of(rivals, [&](const RivalReading& rival) {
    return rival.starts_anywhere && jury.prefers_at_end(rival.labels);
  });
  std::erase_if(rivals, [&](const auto& rival) { return !jury.prefers(rival.labels, choices); });
  if (auto order = readings.order_is_assumed ? jury.better_order() : std::vector<int>();
      !order.empty()) {
    const auto [label, given] = std::ranges::mismatch(labels, order);
    rivals.push_back({order, fmt::format("the model has its classes in another order, in which "
                                         "their {} is its {}. Label the images by name, and tell "
                                         "the model its classes' names in its own order",
                                         *label, *given)});
  }
  const auto agreeing = [&](const RivalReading& rival) { return jury.agreeing(rival.labels); };
  if (const auto best = std::ranges::max_element(rivals, {}, agreeing); best != rivals.end()) {
    fail(readings.way_out,
         "the labels ({}) seem to be misread: the model agrees with {} of them on {} images, but "
         "with {} if {}",
         readings.how, jury.agreeing(labels), labels.size(), agreeing(*best), best->condition);
  }
  if (!readings.doubt.empty() && (gap || !jury.bears_out())) {
    fail(readings.way_out, "the labels ({}) are in doubt, and the predictions do not settle it: {}",
         readings.how, readings.doubt);
  }
}

std::vector<int> ranks_of(const std::vector<std::string>& keys) {
  std::vector<int> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int at) { return std::string_view(keys[at]); });
  std::vector<int> ranks(keys.size());
  for (int rank = 0; rank < std::ssize(order); ++rank) ranks[order[rank]] = rank;
  return ranks;
}

}  // namespace cnn
