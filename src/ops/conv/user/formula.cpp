#include "ops/conv/user/formula.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"

namespace cnn {
namespace {

class FormulaReader {
 public:
  FormulaReader(std::string_view text, const Variables& variables)
      : rest_(text), variables_(&variables) {}

  std::vector<std::int64_t> all() {
    std::vector<std::int64_t> values = list();
    if (!rest_.empty()) fail("expected an operator or a comma before '{:.20}'", rest_);
    return values;
  }

 private:
  /// Far above any work size, and so low that no sum overflows.
  static constexpr std::int64_t largest = std::int64_t{1} << 50;

  static std::int64_t bounded(double value) {
    if (std::abs(value) > largest) fail("a value passes 2^50");
    return static_cast<std::int64_t>(value);
  }

  static std::int64_t divisor(std::int64_t value) {
    if (value <= 0) fail("it divides by {}", value);
    return value;
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
  }

  bool take(char sign) {
    skip_spaces();
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::vector<std::int64_t> list() {
    std::vector<std::int64_t> values{sum()};
    while (take(',')) values.push_back(sum());
    return values;
  }

  std::int64_t sum() {
    for (std::int64_t value = product();;) {
      const bool adds = take('+');
      if (!adds && !take('-')) return value;
      value = bounded(static_cast<double>(adds ? value + product() : value - product()));
    }
  }

  std::int64_t product() {
    for (std::int64_t value = term();;) {
      if (take('*')) {
        value = bounded(static_cast<double>(value) * static_cast<double>(term()));
      } else if (take('/')) {
        value /= divisor(term());
      } else {
        return value;
      }
    }
  }

  std::int64_t term() {
    skip_spaces();
    const auto end = std::ranges::find_if(
        rest_, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; });
    const std::string_view word(rest_.begin(), end);
    rest_.remove_prefix(word.size());
    if (take('(')) return call(word);
    if (const auto found = variables_->find(word); found != variables_->end()) return found->second;
    int number = 0;
    const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (error == std::errc{} && stop == word.data() + word.size()) return number;
    std::vector<std::string_view> names;
    for (const auto& [name, value] : *variables_) names.emplace_back(name);
    fail("expected a number or one of {}, found '{:.20}'", fmt::join(names, ", "),
         word.empty() ? rest_ : word);
  }

  std::int64_t call(std::string_view function) {
    const std::vector<std::int64_t> values = list();
    if (!take(')')) fail("a bracket is not closed");
    if (function.empty() && values.size() == 1) return values[0];
    if (function == "min" && values.size() == 2) return std::min(values[0], values[1]);
    if (function == "max" && values.size() == 2) return std::max(values[0], values[1]);
    if (function == "round_up" && values.size() == 2)
      return bounded(static_cast<double>(round_up(values[0], divisor(values[1]))));
    fail("expected min, max or round_up of two values, found '{:.20}' of {}", function,
         values.size());
  }

  std::string_view rest_;
  const Variables* variables_;
};

}  // namespace

std::vector<std::int64_t> evaluate_formulas(std::string_view text, const Variables& variables) {
  constexpr std::size_t longest = 400;  // Which also bounds the depth of its brackets.
  if (text.size() > longest) fail("its formulas are longer than {} letters", longest);
  return FormulaReader(text, variables).all();
}

}  // namespace cnn
