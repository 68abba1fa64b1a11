#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cnn {

/// One name a line, or a JSON or Python list or dictionary, which may be a configuration's
/// id2label. Lines that start with the numbers from 0 up are put in that order.
std::vector<std::string> read_class_names(const std::filesystem::path& path);

/// "0", "1" and so on. Throws an InputError past the limit.
std::vector<std::string> numbered_classes(std::size_t count);

/// Whether it is a WordNet id such as "n01440764", by which ImageNet names a class.
bool is_synset(std::string_view name);

struct ClassOrder {
  std::map<std::string, int> labels;
  bool from_one = false;
};

/// Finds a model's classes from the way that files spell them. A class also answers to the parts
/// of its name that no other has: "n01443537 goldfish, Carassius auratus" to its id and to each
/// synonym, and "3 cat" to "cat".
class ClassIndex {
 public:
  explicit ClassIndex(std::span<const std::string> names);

  [[nodiscard]] std::size_t size() const { return size_; }
  /// False if the names only count the classes, as "0" and "LABEL_0" do.
  [[nodiscard]] bool has_names() const { return has_names_; }

  /// Ignores case. Throws an InputError if several classes have the name.
  [[nodiscard]] std::optional<int> find(std::string_view name) const;
  /// Whether `text` is the name or the number of any class.
  [[nodiscard]] bool knows(std::string_view text) const;
  /// Whether `name` belongs to other classes only.
  [[nodiscard]] bool contradicts(std::string_view name, int label) const;
  /// A class for each of `names`, if there is one name for each class and only their order can
  /// tell which: numbers from 1 in theirs, and names that the model lacks in torchvision's.
  [[nodiscard]] ClassOrder order_of(const std::set<std::string>& names) const;
  [[nodiscard]] bool has_number(double number) const;
  /// Throws an InputError unless `number` is a class.
  [[nodiscard]] int checked(double number) const;
  /// Takes a name or a number, and throws an InputError if it is neither.
  [[nodiscard]] int parse(std::string_view text) const;

 private:
  std::size_t size_;
  std::multimap<std::string, int> labels_;
  std::map<std::string, std::optional<int>>
      parts_;  ///< Empty for a part of several classes' names.
  bool has_names_ = false;
  bool has_synsets_ = false;
  bool numbers_are_names_ = false;  ///< One class is named by another's number.
};

}  // namespace cnn
