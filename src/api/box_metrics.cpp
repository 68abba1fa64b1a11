#include "cnn/box_metrics.hpp"

#include <algorithm>
#include <bitset>
#include <map>
#include <numeric>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "graph/boxes.hpp"

// The rules are those of COCO's evaluation, down to the order of ties and the last bit of each
// threshold.
namespace cnn {
namespace {

constexpr int overlap_steps = 10;
constexpr int step_of_75 = 5;
constexpr std::size_t most_boxes_of_a_class = 100;

enum ObjectSize { any_size, small_size, medium_size, large_size, object_sizes };

double least_overlap_at(int step) {
  return step == overlap_steps - 1 ? 0.95 : step * ((0.95 - 0.5) / (overlap_steps - 1)) + 0.5;
}

bool is_of_size(double area, int size) {
  constexpr std::array<double, object_sizes> bounds{0, 32 * 32, 96 * 96, 1e10};
  return size == any_size || (area >= bounds.at(size - 1) && area <= bounds.at(size));
}

/// What became of one detection, for each size and each overlap.
struct JudgedDetection {
  float score = 0;
  std::size_t rank = 0;  ///< Within its picture and class.
  std::array<std::bitset<overlap_steps>, object_sizes> right;
  std::array<std::bitset<overlap_steps>, object_sizes> ignored;
};

struct CategoryTally {
  std::array<std::size_t, object_sizes> boxes{};
  std::vector<JudgedDetection> judged;
};

/// The labelled boxes and the detections of one category in one picture, by their places.
struct BoxPairing {
  std::vector<std::size_t> labelled;
  std::vector<std::size_t> found;  ///< The likeliest first.
};

class BoxMatcher {
 public:
  BoxMatcher(const BoxPairing& pairing, const LabelledPicture& labels,
             const DetectedPicture& result)
      : found_(pairing.found.size()) {
    for (const std::size_t place : pairing.labelled) boxes_.push_back(&labels.boxes[place]);
    for (const std::size_t place : pairing.found) {
      for (const LabelledBox* box : boxes_)
        overlaps_.push_back(overlap_of(result.found[place].box, box->box, box->crowd));
    }
  }

  [[nodiscard]] bool counts(std::size_t box, int size) const {
    return !boxes_[box]->crowd && is_of_size(boxes_[box]->area, size);
  }

  /// For each detection in turn, the box that it takes, or -1.
  const std::vector<int>& match(int size, double least) {
    taken_.assign(boxes_.size(), false);
    matches_.clear();
    for (std::size_t found = 0; found < found_; ++found) {
      int box = closest(found, size, least, /*counted=*/true);
      if (box < 0) box = closest(found, size, least, /*counted=*/false);
      if (box >= 0) taken_[box] = !boxes_[box]->crowd;
      matches_.push_back(box);
    }
    return matches_;
  }

 private:
  [[nodiscard]] int closest(std::size_t found, int size, double least, bool counted) const {
    int best = -1;
    for (std::size_t box = 0; box < boxes_.size(); ++box) {
      const double overlap = overlaps_[found * boxes_.size() + box];
      if (overlap < least || taken_[box] || counts(box, size) != counted) continue;
      least = overlap;
      best = static_cast<int>(box);
    }
    return best;
  }

  std::size_t found_;
  std::vector<const LabelledBox*> boxes_;
  std::vector<double> overlaps_;  ///< [detection][box]
  std::vector<bool> taken_;
  std::vector<int> matches_;
};

std::map<int, BoxPairing> pairings_in(const LabelledPicture& labels, const DetectedPicture& result,
                                      const std::map<int, int>& category_of_class) {
  std::map<int, BoxPairing> pairings;
  for (std::size_t place = 0; place < labels.boxes.size(); ++place)
    pairings[labels.boxes[place].category].labelled.push_back(place);
  for (std::size_t place = 0; place < result.found.size(); ++place) {
    const auto category = category_of_class.find(result.found[place].label);
    if (category != category_of_class.end()) pairings[category->second].found.push_back(place);
  }
  for (auto& [category, pairing] : pairings) {
    std::ranges::stable_sort(pairing.found, std::greater(),
                             [&](std::size_t place) { return result.found[place].score; });
    pairing.found.resize(std::min(pairing.found.size(), most_boxes_of_a_class));
  }
  return pairings;
}

void judge_pairing(BoxMatcher& matcher, const BoxPairing& pairing, const DetectedPicture& result,
                   CategoryTally& tally) {
  const std::size_t first = tally.judged.size();
  for (std::size_t rank = 0; rank < pairing.found.size(); ++rank)
    tally.judged.push_back({result.found[pairing.found[rank]].score, rank});
  for (int size = 0; size < object_sizes; ++size) {
    for (std::size_t box = 0; box < pairing.labelled.size(); ++box)
      tally.boxes.at(size) += matcher.counts(box, size) ? 1 : 0;
    for (int step = 0; step < overlap_steps; ++step) {
      const std::vector<int>& matches = matcher.match(size, least_overlap_at(step));
      for (std::size_t rank = 0; rank < matches.size(); ++rank) {
        const Box& own = result.found[pairing.found[rank]].box;
        JudgedDetection& judged = tally.judged[first + rank];
        judged.right.at(size)[step] = matches[rank] >= 0;
        judged.ignored.at(size)[step] = matches[rank] >= 0
                                            ? !matcher.counts(matches[rank], size)
                                            : !is_of_size(own.width() * own.height(), size);
      }
    }
  }
}

void note_mistakes(BoxMatcher& matcher, const BoxPairing& pairing, const DetectedPicture& result,
                   float shown_score, PictureMistakes& mistakes) {
  const std::vector<int>& matches = matcher.match(any_size, least_overlap_at(0));
  std::vector<bool> seen(pairing.labelled.size());
  for (std::size_t rank = 0; rank < matches.size(); ++rank) {
    if (result.found[pairing.found[rank]].score <= shown_score) break;
    if (matches[rank] >= 0) {
      seen[matches[rank]] = true;
    } else {
      mistakes.spurious.push_back(pairing.found[rank]);
    }
  }
  for (std::size_t box = 0; box < seen.size(); ++box) {
    if (!seen[box] && matcher.counts(box, any_size))
      mistakes.missed.push_back(pairing.labelled[box]);
  }
}

struct TracedCurve {
  PrecisionCurve curve{};
  double recall = 0;
};

/// The tally's detections are in the order of their scores.
TracedCurve trace_curve(const CategoryTally& tally, int size, int step, std::size_t most) {
  std::vector<double> precisions;  // At each right detection, since only those raise it.
  double counted = 0;
  for (const JudgedDetection& judged : tally.judged) {
    if (judged.rank >= most || judged.ignored.at(size)[step]) continue;
    ++counted;
    if (judged.right.at(size)[step])
      precisions.push_back(static_cast<double>(precisions.size() + 1) / counted);
  }
  for (std::size_t right = precisions.size(); right > 1; --right)
    precisions[right - 2] = std::max(precisions[right - 2], precisions[right - 1]);

  const auto recall_with = [&](std::size_t right) {
    return static_cast<double>(right) / static_cast<double>(tally.boxes.at(size));
  };
  TracedCurve traced{.recall = recall_with(precisions.size())};
  std::size_t right = 1;
  for (int level = 0; level < std::ssize(traced.curve); ++level) {
    while (right <= precisions.size() && recall_with(right) < level * 0.01) ++right;
    if (right <= precisions.size()) traced.curve.at(level) = precisions[right - 1];
  }
  return traced;
}

struct FigureRule {
  bool is_recall = false;
  int size = any_size;
  std::size_t most = most_boxes_of_a_class;
  std::optional<int> step;
};

/// In the order of BoxMetrics::figure_names.
constexpr std::array<FigureRule, BoxMetrics::figure_names.size()> figure_rules{
    {{},
     {.step = 0},
     {.step = step_of_75},
     {false, small_size},
     {false, medium_size},
     {false, large_size},
     {true, any_size, 1},
     {true, any_size, 10},
     {true},
     {true, small_size},
     {true, medium_size},
     {true, large_size}}};

std::optional<double> figure_of(const CategoryTally& tally, const FigureRule& rule) {
  if (tally.boxes.at(rule.size) == 0) return std::nullopt;
  const int first = rule.step.value_or(0);
  const int steps = rule.step ? 1 : overlap_steps;
  double sum = 0;
  for (int step = first; step < first + steps; ++step) {
    const auto [curve, recall] = trace_curve(tally, rule.size, step, rule.most);
    sum += rule.is_recall ? recall : std::reduce(curve.begin(), curve.end()) / curve.size();
  }
  return sum / steps;
}

void summarise_tallies(std::vector<CategoryTally>& tallies, BoxMetrics& metrics) {
  std::vector<decltype(metrics.figures)> figures(tallies.size());
  metrics.categories.resize(tallies.size());
  parallel_for(tallies.size(), [&](std::size_t category) {
    CategoryTally& tally = tallies[category];
    if (tally.boxes[any_size] == 0) return;
    std::ranges::stable_sort(tally.judged, std::greater(), &JudgedDetection::score);
    std::ranges::transform(figure_rules, figures[category].begin(),
                           [&](const FigureRule& rule) { return figure_of(tally, rule); });
    metrics.categories[category] = {
        tally.boxes[any_size], figures[category][0], figures[category][1],
        trace_curve(tally, any_size, 0, most_boxes_of_a_class).curve,
        trace_curve(tally, any_size, step_of_75, most_boxes_of_a_class).curve};
  });
  for (std::size_t figure = 0; figure < metrics.figures.size(); ++figure) {
    double sum = 0;
    int count = 0;
    for (const auto& own : figures) {
      sum += own.at(figure).value_or(0);
      count += own.at(figure) ? 1 : 0;
    }
    if (count > 0) metrics.figures.at(figure) = sum / count;
  }
}

}  // namespace

BoxMetrics evaluate(const Detections& detections, const BoxLabels& labels) {
  if (detections.pictures.size() != labels.pictures.size())
    fail("there are {} pictures, but labels for {}", detections.pictures.size(),
         labels.pictures.size());
  const std::map<int, int> category_of_class = labels.categories_by_class();
  std::vector<std::size_t> order(labels.pictures.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t picture) -> const ImageId& {
    return labels.pictures[picture].id;
  });

  BoxMetrics metrics;
  std::vector<CategoryTally> tallies(labels.categories.size());
  for (const std::size_t picture : order) {
    const LabelledPicture& own = labels.pictures[picture];
    const DetectedPicture& result = detections.pictures[picture];
    PictureMistakes mistakes{picture};
    for (const auto& [category, pairing] : pairings_in(own, result, category_of_class)) {
      BoxMatcher matcher(pairing, own, result);
      judge_pairing(matcher, pairing, result, tallies.at(category));
      note_mistakes(matcher, pairing, result, detections.shown_score, mistakes);
    }
    if (!mistakes.missed.empty() || !mistakes.spurious.empty())
      metrics.mistakes.push_back(std::move(mistakes));
  }
  std::ranges::stable_sort(metrics.mistakes, std::greater(), [](const PictureMistakes& mistakes) {
    return mistakes.missed.size() + mistakes.spurious.size();
  });
  summarise_tallies(tallies, metrics);
  return metrics;
}

}  // namespace cnn
