#include "ops/conv/nvidia/link_text.hpp"

#include <fmt/format.h>

#include <set>

// The formatter starts every declaration at the left edge, so no parser is needed.
namespace cnn {
namespace {

constexpr std::string_view name_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

std::string_view first_name_in(std::string_view text) {
  text.remove_prefix(text.find_first_of(name_letters));
  return text.substr(0, text.find_first_not_of(name_letters));
}

std::string_view name_that_ends(std::string_view text) {
  return text.substr(text.find_last_not_of(name_letters) + 1);
}

/// Its parameters are the last parentheses before its body.
std::string_view function_name(std::string_view definition) {
  std::size_t at = definition.rfind(')', definition.find('{'));
  for (int depth = 1; depth > 0;) {
    at = definition.find_last_of("()", at - 1);
    depth += definition[at] == ')' ? 1 : -1;
  }
  return name_that_ends(definition.substr(0, at));
}

void add_enumerators(std::string_view definition, std::set<std::string_view>& names) {
  definition = definition.substr(0, definition.find('}'));
  for (auto at = definition.find('{'); at != std::string_view::npos;
       at = definition.find(',', at + 1))
    names.insert(first_name_in(definition.substr(at)));
}

}  // namespace

std::string link_text(std::string_view program, std::string_view suffix) {
  constexpr std::string_view define = "#define ";
  constexpr std::string_view kernel = "kernel ";
  constexpr std::string_view promise = " restrict ";
  std::set<std::string_view> macros;
  std::set<std::string_view> names;
  std::string body;
  for (std::string_view rest = program; !rest.empty();) {
    std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    if (line.starts_with(define)) {
      macros.insert(first_name_in(line.substr(define.size())));
    } else if (line.starts_with("INLINE ") || line.starts_with(kernel)) {
      names.insert(function_name(rest));
    } else if (line.starts_with("enum ")) {
      add_enumerators(rest, names);
    } else if ((line.starts_with("typedef ") || line.starts_with("} ")) &&
               line.find('{') == std::string_view::npos) {
      names.insert(name_that_ends(line.substr(0, line.find_first_of("[;"))));
    }
    rest.remove_prefix(line.size());
    if (line.starts_with("//") || line == "\n") continue;
    if (line.starts_with(kernel)) {
      body += "INLINE ";
      line.remove_prefix(kernel.size());
    }
    // Other work-groups write its inputs while it runs, so no load may pass its gate.
    for (auto at = line.find(promise); at != std::string_view::npos; at = line.find(promise)) {
      body += line.substr(0, at);
      line.remove_prefix(at + promise.size() - 1);
    }
    body += line;
  }

  std::string text = "#define LINK\n";
  for (const std::string_view name : names)
    fmt::format_to(std::back_inserter(text), "#define {0} {0}{1}\n", name, suffix);
  text += body;
  macros.merge(names);
  for (const std::string_view macro : macros) text.append("#undef ").append(macro) += '\n';
  return text + "#undef LINK\n";
}

}  // namespace cnn
