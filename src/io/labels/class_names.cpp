#include "io/labels/class_names.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/file_error.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/model/metadata.hpp"
#include "json/json.hpp"

namespace cnn {
namespace {

constexpr std::string_view after_prefix = " \t,;:";

/// What starts "3 cat", "3: cat" or "n02123045 cat", and the rest.
std::pair<std::string_view, std::string_view> split_prefix(std::string_view name) {
  const std::size_t end = name.find_first_of(after_prefix);
  const std::size_t rest = name.find_first_not_of(after_prefix, end);
  if (rest == std::string_view::npos) return {{}, name};
  return {name.substr(0, end), name.substr(rest)};
}

void sort_if_numbered(std::vector<std::string>& names) {
  std::vector<std::string> sorted(names.size());
  for (const std::string& name : names) {
    const auto number = parse_number<std::size_t>(split_prefix(name).first);
    if (!number || *number >= sorted.size() || !sorted[*number].empty()) return;
    sorted[*number] = name;
  }
  names = std::move(sorted);
}

/// Takes the names out of a Transformers config.json, and joins the ["n01440764", "tench"] of
/// Keras's imagenet_class_index.json. Any other text stays as it is.
std::string plain_names(const std::string& text) {
  if (!Json::accept(text)) return text;
  const Json whole = parse_json(text);
  Json names = whole.contains("id2label") ? whole["id2label"] : whole;
  for (Json& name : names) {
    if (name.is_array() && name.size() == 2 && name[0].is_string() && name[1].is_string())
      name = fmt::format("{} {}", to_text(name[0]), to_text(name[1]));
  }
  return dump_json(names);
}

/// Folders have underscores where lists of names have spaces.
std::string part_key(std::string_view part) {
  std::string key = folded(part);
  std::ranges::replace(key, '_', ' ');
  return key;
}

std::vector<std::string> parts_of_name(std::string_view name, int label) {
  const auto [prefix, rest] = split_prefix(name);
  const std::optional<int> number = parse_number<int>(prefix);
  const bool prefixed = is_synset(prefix) || number == label || number == label + 1;
  std::vector<std::string> parts = split_cells(prefixed ? rest : name, ',');
  parts.emplace_back(name);
  if (prefixed) parts.insert(parts.end(), {std::string(prefix), std::string(rest)});
  // A number in a file of labels is a class's number.
  std::erase_if(parts, [](const std::string& part) {
    return part.empty() || parse_number<double>(part).has_value();
  });
  return parts;
}

}  // namespace

std::vector<std::string> read_class_names(const std::filesystem::path& path) {
  const InputFile file(path);
  if (const std::string text = read_text(file); trim(text).find_first_of("[{") == 0) {
    auto names = within(file.name(), [&] {
      require_utf8(text);
      return names_in({{"names", plain_names(text)}});
    });
    if (!names.empty()) return names;
    // A name such as "[unknown]" may start a list, but a quote or a line break there is JSON's.
    if (trim(text).find_first_of("\"'\n") == 1 || trim(text).front() == '{')
      fail(
          "{}: expected a list of names, or a dictionary of them by the numbers from 0, in JSON or "
          "Python",
          file.name());
  }
  std::vector<std::string> names;
  for (const Line& line : read_lines(file)) {
    // A whole line is one cell: names may hold commas, and spreadsheets quote those.
    names.push_back(split_cells(line.text, '\n').front());
  }
  sort_if_numbered(names);
  return names;
}

bool is_synset(std::string_view name) {
  return name.size() == 9 && name.front() == 'n' &&
         name.find_first_not_of(decimal_digits, 1) == std::string_view::npos;
}

std::vector<std::string> numbered_classes(std::size_t count) {
  if (count > limits::classes) {
    fail("the model has {} outputs, past the limit of {}", count, limits::classes);
  }
  std::vector<std::string> numbers(count);
  for (std::size_t label = 0; label < count; ++label) numbers[label] = std::to_string(label);
  return numbers;
}

ClassIndex::ClassIndex(std::span<const std::string> names) : size_(names.size()) {
  for (int label = 0; label < std::ssize(names); ++label) {
    const std::string& name = names[label];
    labels_.emplace(folded(name), label);
    for (const std::string& part : parts_of_name(name, label)) {
      std::optional<int>& owner = parts_.emplace(part_key(part), label).first->second;
      if (owner != label) owner.reset();
      has_synsets_ |= is_synset(part);
    }
    const std::string_view stem = std::string_view(names[0]).substr(0, names[0].size() - 1);
    // "10", "11", "12" are names, where "class0", "class1", "class2" only count.
    has_names_ |= name != fmt::format("{}{}", stem, label) ||
                  (!stem.empty() && decimal_digits.find(stem.back()) != std::string_view::npos);
    const int number = parse_number<int>(name).value_or(label);
    numbers_are_names_ |= number != label && number >= 0 && number < std::ssize(names);
  }
}

std::optional<int> ClassIndex::find(std::string_view name) const {
  const auto [first, last] = labels_.equal_range(folded(name));
  if (first == last) {
    const auto part = parts_.find(part_key(name));
    return part == parts_.end() ? std::nullopt : part->second;
  }
  if (std::next(first) != last) fail("several classes are named {}; use numbers", excerpt(name));
  return first->second;
}

bool ClassIndex::knows(std::string_view text) const {
  const std::string key = folded(text);
  return has_number(parse_number<double>(key).value_or(-1)) || labels_.contains(key) ||
         parts_.contains(part_key(text));
}

bool ClassIndex::contradicts(std::string_view name, int label) const {
  const auto [first, last] = labels_.equal_range(folded(name));
  return first != last &&
         std::none_of(first, last, [&](const auto& entry) { return entry.second == label; });
}

ClassOrder ClassIndex::order_of(const std::set<std::string>& names) const {
  if (names.size() != size_ || size_ < 2) return {};
  std::map<std::string, int> numbered;
  std::map<std::string, int> sorted;
  std::set<int> numbers;
  for (const std::string& name : names) {
    if (name.empty() || (has_names_ && labels_.contains(folded(name)))) return {};
    const int number = parse_whole_number(name).value_or(0);
    if (number >= 1 && std::cmp_less_equal(number, size_)) numbers.insert(number);
    numbered.emplace(name, number - 1);
    sorted.emplace(name, sorted.size());
  }
  if (numbers.size() == size_) return {numbered, true};
  // ImageNet's models have their classes in the order of the ids, whatever they call them.
  const bool unnamed = !has_names_ || (std::ranges::all_of(names, is_synset) && !has_synsets_);
  const bool known = std::ranges::all_of(names, [&](auto& name) { return knows(name); });
  return unnamed && !known ? ClassOrder{sorted} : ClassOrder();
}

bool ClassIndex::has_number(double number) const {
  return number >= 0 && number < static_cast<double>(size_) && number == std::floor(number);
}

int ClassIndex::checked(double number) const {
  if (!has_number(number)) {
    fail("expected a class from 0 to {}, found {}{}", size_ - 1, number,
         number == static_cast<double>(size_) ? "; if they count from 1, make each one lower" : "");
  }
  return static_cast<int>(number);
}

int ClassIndex::parse(std::string_view text) const {
  if (const auto label = find(text)) return *label;
  if (const auto number = parse_whole_number(folded(text))) {
    if (const auto label = find(std::to_string(*number))) return *label;
    if (numbers_are_names_) {
      fail("the model's classes are named by numbers, and {} is not one of those", *number);
    }
    return checked(*number);
  }
  if (knows(text)) fail("several classes are named {}; use numbers", excerpt(text));
  if (!has_names_ && !parse_number<double>(text))
    fail(Missing::class_names, "{} is no number, and the model's classes have no names",
         excerpt(text));
  fail("{} is neither the name nor the number of one of the model's classes", excerpt(text));
}

}  // namespace cnn
