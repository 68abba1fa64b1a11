#include "io/labels/box_categories.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "core/fail.hpp"
#include "graph/boxes.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/labels/class_names.hpp"

namespace cnn {
namespace {

/// The same however words are joined, and for Darknet's names of COCO's classes.
std::string category_key(std::string_view name) {
  static const std::map<std::string, std::string> other_names{{"aeroplane", "airplane"},
                                                              {"motorbike", "motorcycle"},
                                                              {"sofa", "couch"},
                                                              {"tvmonitor", "tv"}};
  std::string key = folded(name);
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return other_names.contains(key) ? other_names.at(key) : key;
}

/// False for names that only count, as "1" and "LABEL_0" do.
bool are_real_names(const std::vector<std::string>& names) {
  const auto says_nothing = [](const std::string& name) {
    return name.empty() || parse_whole_number(name).has_value();
  };
  return !std::ranges::all_of(names, says_nothing) && ClassIndex(names).has_names();
}

std::vector<std::size_t> boxes_by_category(const BoxLabels& labels) {
  std::vector<std::size_t> counts(labels.categories.size());
  for (const LabelledPicture& picture : labels.pictures) {
    for (const LabelledBox& box : picture.boxes) ++counts[box.category];
  }
  return counts;
}

/// Returns how many found a class.
int match_by_name(BoxLabels& labels, const std::vector<std::string>& names) {
  std::multimap<std::string, int> free_classes;
  for (int label = 0; label < std::ssize(names); ++label)
    free_classes.emplace(category_key(names[label]), label);
  // Roboflow puts an unused category first, often under the name of a real one.
  const std::vector<std::size_t> boxes = boxes_by_category(labels);
  int matched = 0;
  for (const bool used : {true, false}) {
    for (std::size_t place = 0; place < boxes.size(); ++place) {
      if ((boxes[place] > 0) != used) continue;
      BoxCategory& category = labels.categories[place];
      const auto [first, last] = free_classes.equal_range(category_key(category.name));
      if (first == last) continue;
      const auto same =
          std::find_if(first, last, [&](auto& own) { return own.second == category.id; });
      const auto chosen = same != last ? same : first;
      category.label = chosen->second;
      category.by_name = std::next(first) == last;
      free_classes.erase(chosen);
      ++matched;
    }
  }
  return matched;
}

/// COCO's 80 classes have the ids up to 90 but for these.
std::optional<std::int64_t> place_among_coco(std::int64_t id) {
  constexpr std::array<std::int64_t, 10> unused{12, 26, 29, 30, 45, 66, 68, 69, 71, 83};
  if (id < 1 || id > 90 || std::ranges::binary_search(unused, id)) return std::nullopt;
  return id - 1 - (std::ranges::lower_bound(unused, id) - unused.begin());
}

enum class Numbering { order, order_after_first, id, id_from_one, coco };

constexpr std::array numbering_words{"in the order of their ids", "in the order of their ids",
                                     "by number", "by number, from 1", "as COCO's 80 of 91 ids"};

std::vector<std::int64_t> numbered_as(const std::vector<BoxCategory>& categories, Numbering how) {
  std::vector<std::int64_t> classes;
  for (const BoxCategory& category : categories) {
    const auto place = static_cast<std::int64_t>(classes.size());
    const std::int64_t id = std::max<std::int64_t>(category.id, no_class);
    const std::array readings{place, place - 1, id, id - 1,
                              place_among_coco(id).value_or(no_class)};
    classes.push_back(readings.at(static_cast<std::size_t>(how)));
  }
  return classes;
}

Numbering choose_numbering(const BoxLabels& labels, int classes) {
  const std::vector<BoxCategory>& categories = labels.categories;
  const auto fits = [&](Numbering how) {
    return std::ranges::all_of(numbered_as(categories, how),
                               [&](std::int64_t label) { return label >= 0 && label < classes; });
  };
  const auto count = std::ssize(categories);
  const bool from_zero = categories.front().id == 0;
  const bool first_is_unused = boxes_by_category(labels).front() == 0;
  const bool of_coco = std::ranges::count(numbered_as(categories, Numbering::coco), no_class) == 0;
  if (count == classes) return Numbering::order;
  if (count == classes + 1 && classes > 0 && from_zero && first_is_unused)
    return Numbering::order_after_first;
  if (of_coco && classes == 80) return Numbering::coco;
  if (of_coco && classes == 91) return Numbering::id;
  if (from_zero && (classes == 0 || fits(Numbering::id))) return Numbering::id;
  if (fits(Numbering::id_from_one) && !fits(Numbering::id)) return Numbering::id_from_one;
  fail(Missing::class_names,
       "its {} categories have the ids {} to {}, and nothing says which of the model's {}classes "
       "each is",
       count, categories.front().id, categories.back().id,
       classes > 0 ? fmt::format("{} ", classes) : "");
}

/// For each category, how often its boxes were found as each class.
std::vector<std::map<int, int>> classes_found(const BoxLabels& labels,
                                              const Detections& detections) {
  std::vector<std::map<int, int>> counts(labels.categories.size());
  for (std::size_t picture = 0; picture < labels.pictures.size(); ++picture) {
    for (const LabelledBox& box : labels.pictures[picture].boxes) {
      for (const Detection& found : detections.shown_in(detections.pictures.at(picture))) {
        if (box.crowd || overlap_of(found.box, box.box) < 0.5) continue;
        ++counts[box.category][found.label];
        break;
      }
    }
  }
  return counts;
}

/// A category that is nearly always found as a class to which no other has a better claim.
struct RivalClass {
  const BoxCategory* category;
  int label;
  int boxes;
  int of;
};

std::vector<RivalClass> rival_classes(const BoxLabels& labels,
                                      const std::vector<std::map<int, int>>& counts) {
  std::map<int, RivalClass> strongest;
  std::set<int> confirmed;
  for (std::size_t place = 0; place < counts.size(); ++place) {
    if (counts[place].empty()) continue;
    const BoxCategory& category = labels.categories[place];
    const auto [label, boxes] =
        *std::ranges::max_element(counts[place], {}, [](auto& count) { return count.second; });
    int all = 0;
    for (const auto& [other, count] : counts[place]) all += count;
    if (label == category.label) confirmed.insert(label);
    if (5 * boxes < 4 * all) continue;
    RivalClass& rival = strongest[label];
    if (boxes > rival.boxes) rival = {&category, label, boxes, all};
  }
  std::vector<RivalClass> rivals;
  for (const auto& [label, rival] : strongest) {
    if (!confirmed.contains(label)) rivals.push_back(rival);
  }
  std::ranges::stable_sort(rivals, std::greater(), &RivalClass::boxes);
  return rivals;
}

std::string give_classes(BoxLabels& labels, const DetectorClasses& classes,
                         bool numbered_as_model) {
  if (labels.categories.empty()) return "as the model numbers them";
  std::vector<std::string> names;
  names.reserve(labels.categories.size());
  for (const BoxCategory& category : labels.categories) names.push_back(category.name);
  const std::set<std::string> known(classes.names.begin(), classes.names.end());
  const bool all_known =
      std::ranges::all_of(names, [&](const std::string& name) { return known.contains(name); });
  if (all_known || (are_real_names(names) && are_real_names(classes.names))) {
    const int matched = match_by_name(labels, classes.names);
    if (matched == 0) {
      fail(Missing::class_names,
           "none of its categories, such as {}, is a class of the model, such as {}",
           excerpt(names.back()), excerpt(classes.names.back()));
    }
    if (matched == std::ssize(names)) return "by name";
    return fmt::format("by name, of which the model has {} of {}", matched, names.size());
  }
  const Numbering how = numbered_as_model ? Numbering::id : choose_numbering(labels, classes.count);
  const std::vector<std::int64_t> numbers = numbered_as(labels.categories, how);
  const std::vector<std::size_t> boxes = boxes_by_category(labels);
  const std::int64_t end = classes.count > 0 ? classes.count : std::int64_t{limits::classes};
  for (std::size_t place = 0; place < numbers.size(); ++place) {
    if (numbers[place] < end) {
      labels.categories[place].label = static_cast<int>(numbers[place]);
    } else if (boxes[place] > 0) {
      fail("it has the class {}, and the model's are 0 to {}", numbers[place], end - 1);
    }
  }
  return numbering_words.at(static_cast<std::size_t>(how));
}

}  // namespace

std::string match_categories(BoxLabels& labels, const DetectorClasses& classes,
                             bool numbered_as_model) {
  std::string how = give_classes(labels, classes, numbered_as_model);
  for (BoxCategory& category : labels.categories) {
    if (!category.name.empty()) continue;
    const bool is_named = category.label >= 0 && category.label < std::ssize(classes.names);
    category.name = is_named ? classes.names[category.label] : std::to_string(category.id);
  }
  return how;
}

bool BoxLabels::has_boxes() const {
  return std::ranges::any_of(pictures,
                             [](const LabelledPicture& own) { return !own.boxes.empty(); });
}

std::map<int, int> BoxLabels::categories_by_class() const {
  std::map<int, int> places;
  for (int place = 0; place < std::ssize(categories); ++place) {
    if (categories[place].label != no_class) places.emplace(categories[place].label, place);
  }
  return places;
}

void BoxLabels::check(const Detections& detections) const {
  if (trusted) return;
  const std::vector<std::map<int, int>> counts = classes_found(*this, detections);
  const std::vector<RivalClass> rivals = rival_classes(*this, counts);
  int agreeing = 0;
  for (std::size_t place = 0; place < counts.size(); ++place) {
    const auto own = counts[place].find(categories[place].label);
    if (own != counts[place].end()) agreeing += own->second;
  }
  int against = 0;
  int against_numbers = 0;
  for (const RivalClass& rival : rivals) {
    against += rival.boxes;
    against_numbers += rival.category->by_name ? 0 : rival.boxes;
  }
  // Equal names outweigh all but a wholesale disagreement.
  const bool wholesale = rivals.size() > 1 && against >= 10 && against > 4 * agreeing;
  for (const auto& [category, label, boxes, of] : rivals) {
    const bool telling = boxes >= 10 || (against_numbers >= 5 && against_numbers > agreeing);
    if (!wholesale && (category->by_name || !telling)) continue;
    fail(Missing::label_trust,
         "the labels' categories seem to be other classes than they were taken for: {} of the {} "
         "boxes of {} that the model finds, it finds as {}. Name the model's classes or the "
         "labels' so that they agree",
         boxes, of, excerpt(category->name), excerpt(detections.name_of(label)));
  }
}

}  // namespace cnn
