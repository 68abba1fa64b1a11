#include "io/labels/readings.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "core/fail.hpp"

namespace cnn {
namespace {

/// Predictions that have nothing to do with the labels pass for evidence once in so many runs.
constexpr double odds_against_chance = 1000;
/// A model that is torn between two readings seems to favour one once in so many runs.
constexpr double odds_against_tie = 20;
/// A right reading goes this share of the way from chance to all, and more among few classes. An
/// untrained network sorts images by colour, as a large set proves, but seldom gets that far.
constexpr double least_kappa = 0.3;

/// How often a reading agrees with the predictions, and how often chance would.
struct Tally {
  double images = 0;
  double hits = 0;
  double expected = 0;

  /// Chernoff's bound: chance does so well with a probability of at most exp(-surprise).
  [[nodiscard]] double surprise() const {
    if (hits <= expected) return 0;
    const double misses = images - hits;
    return hits * std::log(hits / expected) +
           (misses > 0 ? misses * std::log(misses / (images - expected)) : 0);
  }

  /// `choices` is the logarithm of how many readings it was picked from.
  [[nodiscard]] bool beats_chance(double choices) const {
    return hits - expected >= least_kappa * (1 + expected / images) * (images - expected) &&
           surprise() > std::log(odds_against_chance) + choices;
  }
};

struct Jury {
  std::span<const int> labels;
  std::span<const Prediction> predictions;
  /// Chance goes by how often the model gives a class, so one that always gives it proves nothing.
  std::vector<double> shares;

  [[nodiscard]] bool hit(std::span<const int> reading, std::size_t image) const {
    return reading[image] >= 0 && reading[image] == predictions[image].label;
  }

  /// Over the images that were classified, and that `other` labels otherwise.
  [[nodiscard]] Tally tally(std::span<const int> reading, std::span<const int> other = {}) const {
    Tally sum;
    for (std::size_t image = 0; image < labels.size(); ++image) {
      if (predictions[image].label < 0 || (!other.empty() && other[image] == reading[image]))
        continue;
      ++sum.images;
      sum.hits += hit(reading, image);
      if (reading[image] >= 0 && reading[image] < std::ssize(shares))
        sum.expected += shares[reading[image]];
    }
    return sum;
  }

  /// A rival that was fitted to the predictions gets no credit for the `fitted` that it took.
  [[nodiscard]] bool prefers(std::span<const int> rival, double choices, double fitted = 0) const {
    const Tally own = tally(rival, labels);
    const double gains = own.hits - fitted;
    const double losses = tally(labels, rival).hits;
    const double tie = Tally{gains + losses, gains, (gains + losses) / 2}.surprise();
    return own.beats_chance(choices) && gains > 2 * losses &&
           tie > std::log(odds_against_tie) + (fitted > 0 ? choices / fitted : 0);
  }

  /// Whether a rival does better from any image to the last.
  [[nodiscard]] bool prefers_at_end(std::span<const int> rival) const {
    int lead = 0;
    for (std::size_t image = labels.size(); image-- > 0 && lead <= 0;)
      lead += hit(rival, image) - hit(labels, image);
    return lead > 0;
  }

  /// Gives labels a class each, the commonest pairs first and no class twice. Lists those that
  /// move.
  [[nodiscard]] std::map<int, int> likeliest_moves() const {
    std::map<std::pair<int, int>, int> counts;
    for (std::size_t image = 0; image < labels.size(); ++image) {
      if (predictions[image].label >= 0) ++counts[{labels[image], predictions[image].label}];
    }
    std::set<std::tuple<int, bool, int, int>> pairs;
    for (const auto& [pair, count] : counts)
      pairs.emplace(-count, pair.first != pair.second, pair.first, pair.second);
    std::map<int, int> moves;
    std::set<int> taken;
    for (const auto& [count, differs, label, given] : pairs) {
      if (!moves.contains(label) && taken.insert(given).second) moves[label] = given;
    }
    std::erase_if(moves, [](const auto& move) { return move.first == move.second; });
    return moves;
  }
};

std::vector<int> renumbered(std::span<const int> labels, const auto& number_of) {
  std::vector<int> reading(labels.size());
  std::ranges::transform(labels, reading.begin(), number_of);
  return reading;
}

void add_usual_numberings(std::span<const int> labels, int classes,
                          std::vector<RivalReading>& rivals) {
  const auto [least, most] = std::ranges::minmax(labels);
  if (least > 0) {
    rivals.push_back({renumbered(labels, [](int label) { return label - 1; }),
                      "they count from 1. Classes count from 0, so make each one lower"});
  }
  if (most + 1 < classes) {
    rivals.push_back({renumbered(labels, [](int label) { return label + 1; }),
                      "the model's class 0 is a background. Make each one higher"});
  }
  if (classes <= 10 || least < 0 || most >= classes) return;
  std::vector<std::string> numerals(classes);
  for (int label = 0; label < classes; ++label) numerals[label] = std::to_string(label);
  rivals.push_back(
      {renumbered(labels, [ranks = ranks_of(numerals)](int at) { return ranks[at]; }),
       "the model has its classes in text order (0, 1, 10, 11, 2). Label them by name"});
}

void add_better_order(const Jury& jury, ClassesBy classes_by, double classes,
                      std::vector<RivalReading>& winners) {
  std::map<int, int> moves = jury.likeliest_moves();
  const auto moves_on = [&](int label) { return moves.contains(label); };
  // Where most labels stay, a class that goes to another is one that the model gets wrong, unless
  // they trade places in an order that was only assumed.
  if (2 * std::ranges::count_if(jury.labels, moves_on) <= std::ssize(jury.labels)) {
    if (classes_by != ClassesBy::order) return;
    while (std::erase_if(moves, [&](const auto& move) { return !moves_on(move.second); }) > 0) {
    }
  }
  const auto order = renumbered(jury.labels, [&](int at) { return moves_on(at) ? moves[at] : at; });
  double choices = 0;
  for (int move = 0; move < std::ssize(moves); ++move) choices += std::log(classes - move);
  if (!jury.prefers(order, choices, static_cast<double>(moves.size()))) return;
  const auto [label, given] = *moves.begin();
  winners.push_back(
      {order,
       fmt::format("the model has its classes in another order, where their {} is its {}{}", label,
                   given, classes_by == ClassesBy::order ? "" : ". Label them by name")});
}

}  // namespace

LabelReadings readings_at(const LabelReadings& readings, const std::vector<std::size_t>& places) {
  LabelReadings chosen = readings;
  const auto pick = [&](std::vector<int>& all) {
    std::vector<int> picked(places.size());
    std::ranges::transform(places, picked.begin(),
                           [&](std::size_t place) { return place < all.size() ? all[place] : -1; });
    all = std::move(picked);
  };
  pick(chosen.labels);
  for (RivalReading& rival : chosen.rivals) pick(rival.labels);
  return chosen;
}

void weigh_readings(std::span<const int> labels, const LabelReadings& readings,
                    const Results& results) {
  if (labels.size() != results.predictions.size())
    fail("there are {} predictions for {} labels", results.predictions.size(), labels.size());
  if (labels.empty()) return;
  const int highest = std::ranges::max(results.predictions, {}, &Prediction::label).label;
  const int classes = std::max(static_cast<int>(results.classes), highest + 1);
  Jury jury{labels, results.predictions, std::vector<double>(classes)};
  for (const Prediction& prediction : results.predictions) {
    if (prediction.label >= 0) jury.shares[prediction.label] += 1.0 / std::ssize(labels);
  }
  const bool named = readings.classes_by == ClassesBy::name;
  std::vector<RivalReading> rivals = readings_at(readings, places_from(0, labels.size())).rivals;
  if (!named) add_usual_numberings(labels, classes, rivals);
  const bool gap = std::ranges::any_of(rivals, [&](const RivalReading& rival) {
    return rival.starts_anywhere && jury.prefers_at_end(rival.labels);
  });
  const double choices = std::log(std::max<double>(1, std::ssize(rivals)));
  std::erase_if(rivals, [&](const auto& rival) { return !jury.prefers(rival.labels, choices); });
  const Tally own = jury.tally(labels);
  // With two thirds right, moving most labels cannot gain twice what it loses.
  if (readings.classes_by == ClassesBy::order || (!named && 3 * own.hits < 2 * own.images))
    add_better_order(jury, readings.classes_by, classes, rivals);

  const auto hits = [&](const RivalReading& rival) { return jury.tally(rival.labels).hits; };
  if (const auto best = std::ranges::max_element(rivals, {}, hits); best != rivals.end()) {
    fail(readings.classes_by == ClassesBy::order ? Missing::class_names : Missing::label_trust,
         "the labels ({}) seem to be misread: the model agrees with {} of {}, but with {} if {}",
         readings.how, own.hits, own.images, hits(*best), best->condition);
  }
  const bool borne_out = !gap && own.hits > 0 && (own.hits == own.images || own.beats_chance(0));
  if (!readings.doubt.empty() && !borne_out) {
    fail(Missing::label_trust, "the labels ({}) are in doubt, and no predictions settle it: {}",
         readings.how, readings.doubt);
  }
}

std::vector<std::size_t> places_from(std::size_t first, std::size_t count) {
  std::vector<std::size_t> places(count);
  std::iota(places.begin(), places.end(), first);
  return places;
}

std::vector<std::size_t> ranks_of(const std::vector<std::string>& keys) {
  std::vector<std::size_t> order = places_from(0, keys.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t at) { return std::string_view(keys[at]); });
  std::vector<std::size_t> ranks(keys.size());
  for (std::size_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = rank;
  return ranks;
}

}  // namespace cnn
