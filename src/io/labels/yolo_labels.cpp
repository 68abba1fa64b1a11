#include "io/labels/yolo_labels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "core/file_error.hpp"
#include "graph/boxes.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/labels/class_names.hpp"
#include "system/files.hpp"

namespace cnn {
namespace {

namespace fs = std::filesystem;

bool is_yaml(const fs::path& path) {
  return extension_of(path) == ".yaml" || extension_of(path) == ".yml";
}

/// Spaces part them, or else commas. Among spaces, a comma is a decimal point.
std::vector<double> numbers_of_yolo_line(const std::string& line) {
  std::vector<std::string> words = split_words(line);
  if (words.size() == 1 || words.front().ends_with(',')) words = split_cells(line, ',');
  std::vector<double> numbers;
  for (std::string& word : words) {
    std::ranges::replace(word, ',', '.');
    const std::optional<double> number = parse_number<double>(word);
    if (!number || !std::isfinite(*number)) fail("expected a number, found {}", excerpt(word));
    numbers.push_back(*number);
  }
  return numbers;
}

/// After a box, triples of a place and of 0, 1 or 2 for how well it is seen.
bool holds_keypoints(std::span<const double> numbers) {
  if (numbers.size() % 3 != 1) return false;
  bool unlike_outline = numbers.size() % 2 != 0;
  for (std::size_t at = 6; at < numbers.size(); at += 3) {
    if (numbers[at] != 0 && numbers[at] != 1 && numbers[at] != 2) return false;
    unlike_outline |= numbers[at] == 2;
  }
  return unlike_outline;
}

Box box_of_yolo_line(std::span<const double> numbers, bool has_keypoints) {
  // A fifth number is the score of a saved prediction.
  const bool is_box = numbers.size() <= 5 || has_keypoints || holds_keypoints(numbers);
  if (numbers.size() < 4 || (!is_box && numbers.size() % 2 != 0)) {
    fail("expected a class and then a box's centre and size, or an outline; found {} numbers",
         numbers.size() + 1);
  }
  if (is_box) numbers = numbers.first(4);
  if (const auto [least, most] = std::ranges::minmax(numbers); least < -0.5 || most > 1.5)
    fail("expected shares of the picture's sides, from 0 to 1, found {}",
         most > 1.5 ? most : least);
  if (is_box) {
    if (numbers[2] < 0 || numbers[3] < 0) fail("the box's size is negative");
    return box_from(numbers.data(), {BoxFormat::Order::cxcywh});
  }
  Box box{numbers[0], numbers[1], numbers[0], numbers[1]};
  for (std::size_t at = 2; at < numbers.size(); at += 2) {
    box = {std::min(box.left, numbers[at]), std::min(box.top, numbers[at + 1]),
           std::max(box.right, numbers[at]), std::max(box.bottom, numbers[at + 1])};
  }
  return box;
}

/// Finds a picture's text file in a folder, which it lists once.
class TextFileIndex {
 public:
  fs::path find(const fs::path& folder, const fs::path& picture) {
    const auto [listing, is_new] = folders_.try_emplace(folder);
    std::error_code absent;
    for (const auto& entry :
         is_new ? fs::directory_iterator(folder, absent) : fs::directory_iterator()) {
      if (extension_of(entry.path()) == ".txt")
        listing->second.emplace(folded(entry.path().stem().string()), entry.path());
    }
    for (const fs::path& stem : {picture.stem(), picture.filename()}) {
      const auto [first, last] = listing->second.equal_range(folded(stem.string()));
      const auto exact =
          std::find_if(first, last, [&](const auto& file) { return file.second.stem() == stem; });
      if (first != last) return (exact != last ? exact : first)->second;
    }
    return {};
  }

 private:
  std::map<fs::path, std::multimap<std::string, fs::path>> folders_;
};

/// Where Ultralytics looks: the path with "labels" for its last "images".
fs::path mirrored_in_labels(const fs::path& folder) {
  fs::path own;
  fs::path mirrored;
  for (const fs::path& name : folder) {
    mirrored = name == "images" || name == "JPEGImages" ? own / "labels" : mirrored / name;
    own /= name;
  }
  return mirrored;
}

/// Each gives the folder of labels for a folder of pictures, or an empty path.
using LabelLayout = std::function<fs::path(const fs::path&)>;

std::vector<LabelLayout> label_layouts(const fs::path& labels) {
  if (is_yaml(labels)) return {mirrored_in_labels, std::identity()};
  std::error_code unresolved;
  const auto inside = [root = system::real_path(labels, unresolved)](const fs::path& folder) {
    std::error_code error;
    const fs::path way = system::real_path(folder, error).lexically_relative(root);
    return way.empty() || *way.begin() == ".." ? fs::path() : folder;
  };
  std::vector<LabelLayout> layouts{
      [inside](const fs::path& folder) { return inside(mirrored_in_labels(folder)); }, inside};
  constexpr int deepest = 4;
  for (int depth = deepest; depth >= 0; --depth) {
    layouts.emplace_back([labels, depth](const fs::path& folder) {
      const std::vector<fs::path> names(folder.begin(), folder.end());
      if (std::ssize(names) <= depth) return fs::path();
      fs::path own = labels;
      for (const fs::path& name : std::span(names).last(depth)) own /= name;
      return own;
    });
  }
  return layouts;
}

void refuse_shared_text_files(const std::vector<fs::path>& files,
                              const std::vector<fs::path>& pictures) {
  std::map<fs::path, fs::path> owners;
  for (std::size_t picture = 0; picture < files.size(); ++picture) {
    if (files[picture].empty()) continue;
    const fs::path& other = owners.try_emplace(files[picture], pictures[picture]).first->second;
    if (other.parent_path() != pictures[picture].parent_path()) {
      fail("{}: it could label {} or {}", files[picture].string(), other.string(),
           pictures[picture].string());
    }
  }
}

}  // namespace

YoloClasses read_yolo_classes(const fs::path& path) {
  if (!is_yaml(path)) return {read_class_names(path), false, path};
  const std::string text = read_text(InputFile(path));
  YoloClasses classes = within(path.string(), [&] { return parse_yolo_yaml(text); });
  classes.file = path;
  return classes;
}

YoloClasses find_yolo_classes(const fs::path& folder) {
  fs::path place = folder;
  for (int level = 0; level < 3; ++level) {
    for (const char* name : {"data.yaml", "dataset.yaml", "classes.txt", "classes.names",
                             "obj.names", "_darknet.labels"}) {
      std::error_code ignored;
      if (is_regular_file(place / name, ignored)) return read_yolo_classes(place / name);
    }
    place = (place / "..").lexically_normal();
  }
  return {};
}

std::vector<LabelledBox> read_yolo_boxes(const InputFile& file, bool has_keypoints) {
  std::vector<LabelledBox> boxes;
  std::set<std::vector<double>> seen;
  for (const Line& line : read_lines(file)) {
    try {
      const std::vector<double> numbers = numbers_of_yolo_line(line.text);
      const double label = numbers.front();
      if (label < 0 || label >= limits::classes || label != std::floor(label))
        fail("expected a class's number first, found {}", label);
      // Ultralytics drops a repeated line too.
      if (!seen.insert(numbers).second) continue;
      boxes.push_back({box_of_yolo_line(std::span(numbers).subspan(1), has_keypoints),
                       static_cast<int>(label)});
    } catch (const InputError& error) {
      fail("{}: {}: {}", file.name(), line.place(), error.what());
    }
  }
  return boxes;
}

std::vector<fs::path> find_yolo_files(const fs::path& labels,
                                      const std::vector<fs::path>& pictures) {
  if (!is_directory(labels) && !is_yaml(labels)) {
    if (pictures.size() == 1) return {labels};
    fail("{}: a text file labels one picture, and there are {}. Give the folder of such files",
         labels.string(), pictures.size());
  }
  // One layout holds for all pictures, so that none takes a namesake's file from another split.
  TextFileIndex index;
  std::vector<fs::path> best(pictures.size());
  const auto lacking = [](const auto& files) { return std::ranges::count(files, fs::path()); };
  for (const LabelLayout& layout : label_layouts(labels)) {
    std::map<fs::path, fs::path> folders;
    std::vector<fs::path> files;
    for (const fs::path& picture : pictures) {
      const auto [folder, is_new] = folders.try_emplace(picture.parent_path());
      if (is_new) folder->second = layout(absolute(picture).lexically_normal().parent_path());
      files.push_back(index.find(folder->second, picture));
    }
    if (lacking(files) < lacking(best)) best = std::move(files);
  }
  if (lacking(best) == std::ssize(best)) {
    fail("{}: found no labels for the pictures, such as {}.txt for {}", labels.string(),
         pictures.front().stem().string(), pictures.front().string());
  }
  refuse_shared_text_files(best, pictures);
  return best;
}

}  // namespace cnn
