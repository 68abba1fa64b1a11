#include "io/labels/class_names.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"

namespace cnn {

std::vector<std::string> read_class_names(const std::filesystem::path& path) {
  std::vector<std::string> names;
  for (const Line& line : read_lines(InputFile(path))) {
    // A whole line is one cell: names may hold commas, and spreadsheets quote those.
    names.push_back(split_cells(line.text, '\n').front());
  }
  return names;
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
  int label = 0;
  for (const std::string& name : names) labels_.emplace(lower_case(name), label++);
}

std::optional<int> ClassIndex::find(std::string_view name) const {
  const auto [first, last] = labels_.equal_range(lower_case(name));
  if (first == last) return std::nullopt;
  if (std::next(first) != last) fail("several classes are named {}; use numbers", excerpt(name));
  return first->second;
}

bool ClassIndex::contradicts(std::string_view name, int label) const {
  const auto [first, last] = labels_.equal_range(lower_case(name));
  return first != last &&
         std::none_of(first, last, [&](const auto& entry) { return entry.second == label; });
}

int ClassIndex::checked(long long number) const {
  if (number < 0 || std::cmp_greater_equal(number, size_)) {
    fail("expected a class from 0 to {}, found {}", size_ - 1, number);
  }
  return static_cast<int>(number);
}

int ClassIndex::parse(std::string_view text) const {
  if (const auto label = find(text)) return *label;
  if (const auto number = parse_whole_number(text)) return checked(*number);
  fail("{} is neither the name nor the number of one of the model's classes", excerpt(text));
}

}  // namespace cnn
