#include "ops/conv/user/kernel_file.hpp"

#include <fmt/ranges.h>

#include <cctype>
#include <sstream>

#include "core/fail.hpp"
#include "device/vendors.hpp"

namespace cnn {
namespace {

/// Removes the first word of `text`, and returns it.
std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text.remove_prefix(word.size());
  return word;
}

std::string describe_values(const Variables& layer) {
  std::string text;
  for (const auto& [name, value] : layer) text += fmt::format(" {}={}", name, value);
  return text;
}

}  // namespace

KernelFile::KernelFile(std::string name, std::string text)
    : name_(std::move(name)), text_(std::move(text)) {
  std::istringstream lines(text_);
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const std::size_t start = std::min(line.find_first_not_of(" \t"), line.size());
    const std::string_view rest = std::string_view(line).substr(start);
    if (rest.starts_with("//!")) read_directive(number, rest.substr(3));
  }
  if (calls_.empty()) {
    fail(
        "{}: it launches no kernel. Add the lines '//! kernel NAME' and '//! global WIDTH, HEIGHT, "
        "IMAGES * OUTPUTS'",
        name_);
  }
  for (const Call& call : calls_) {
    if (call.global.formulas.empty())
      fail("{}: line {}: no '//! global' line follows this kernel's", name_, call.global.line);
  }
}

void KernelFile::read_directive(std::size_t line, std::string_view text) {
  const std::string_view keyword = take_word(text);
  text = text.substr(0, text.find("//"));
  const Directive directive{line, std::string(text)};
  const bool is_size = keyword == "global" || keyword == "local";
  if (is_size && calls_.empty())
    fail("{}: line {}: a '//! kernel' line must come first", name_, line);
  if (keyword == "kernel") {
    calls_.push_back({std::string(take_word(text)), {line}});
    if (calls_.back().kernel.empty() || !take_word(text).empty())
      fail("{}: line {}: expected the name of one kernel", name_, line);
  } else if (keyword == "global" && calls_.back().global.formulas.empty()) {
    calls_.back().global = directive;
  } else if (keyword == "local" && !calls_.back().local) {
    calls_.back().local = directive;
  } else if (keyword == "scratch" && !scratch_) {
    scratch_ = directive;
  } else if (is_size || keyword == "scratch") {
    fail("{}: line {}: '{}' is given twice", name_, line, keyword);
  } else {
    fail("{}: line {}: expected kernel, global, local or scratch, found '{:.20}'", name_, line,
         keyword);
  }
}

std::string KernelFile::source(const Variables& macros) const {
  std::string source;
  for (const auto& [name, value] : macros) source += fmt::format("#define {} {}\n", name, value);
  std::string quotable = name_;
  std::ranges::replace_if(
      quotable,
      [](unsigned char letter) {
        return std::isprint(letter) == 0 || letter == '"' || letter == '\\' || letter == '?';
      },
      '_');
  return without_ptx_marks(source + fmt::format("#line 1 \"{}\"\n{}\n", quotable, text_));
}

std::vector<std::size_t> KernelFile::evaluate(const Directive& directive, const Variables& layer,
                                              std::size_t most_values) const {
  try {
    const std::vector<std::int64_t> values = evaluate_formulas(directive.formulas, layer);
    if (values.size() > most_values)
      fail("expected at most {} sizes, found {}", most_values, values.size());
    if (std::ranges::min(values) < 1)
      fail("the sizes are {} for{}, and none may be below 1", fmt::join(values, ", "),
           describe_values(layer));
    return {values.begin(), values.end()};
  } catch (const InputError& error) {
    fail("{}: line {}: {}", name_, directive.line, error.what());
  }
}

std::optional<std::size_t> KernelFile::scratch(const Variables& layer) const {
  return scratch_ ? std::optional(evaluate(*scratch_, layer, 1).front()) : std::nullopt;
}

WorkSizes KernelFile::sizes(const Call& call, const Variables& layer, int largest_group) const {
  WorkSizes sizes;
  std::ranges::copy(evaluate(call.global, layer, 3), sizes.global.begin());
  if (!call.local) return sizes;
  sizes.local = {1, 1, 1};
  std::ranges::copy(evaluate(*call.local, layer, 3), sizes.local.begin());
  double items = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    items *= static_cast<double>(sizes.local[axis]);
    if (sizes.global[axis] % sizes.local[axis] == 0) continue;
    fail("{}: line {}: the local size {} does not divide the global size {} for{}", name_,
         call.local->line, sizes.local[axis], sizes.global[axis], describe_values(layer));
  }
  if (items > largest_group) {
    fail("{}: line {}: a work-group has {} items for{}, and the device allows {}", name_,
         call.local->line, items, describe_values(layer), largest_group);
  }
  return sizes;
}

}  // namespace cnn
