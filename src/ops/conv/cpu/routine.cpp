#include "ops/conv/cpu/routine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/hash.hpp"

namespace cnn {
namespace {

/// What a program holds once, ahead of its routines.
Source::Part common_part(const Capabilities& device) {
  return {Source(device).define("APPROXIMATE", false), "conv/cpu/cpu.h"};
}

/// The name that ends `text`, or that stands before its array bounds.
std::string_view last_name(std::string_view text) {
  text = text.substr(0, text.find('['));
  return text.substr(text.find_last_of(" *") + 1);
}

/// OpenCL C has no namespaces. So the functions and types that a routine defines take its number
/// into their names, and its macros end with it.
std::string in_own_scope(std::string_view text, int number) {
  std::set<std::string_view> names;
  std::set<std::string_view> macros;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.starts_with("#define ")) {
      macros.insert(last_name(line.substr(0, line.find_first_of(" (", sizeof "#define"))));
    } else if (line.starts_with("INLINE ") || line.starts_with("ROUTINE ")) {
      names.insert(last_name(line.substr(0, line.find('('))));
    } else if ((line.starts_with("typedef ") || line.starts_with("} ")) && !line.ends_with('{')) {
      names.insert(last_name(line.substr(0, line.find(';'))));
    }
  }
  std::string scoped;
  for (const std::string_view name : names)
    scoped += fmt::format("#define {0} {0}_{1}\n", name, number);
  scoped += text;
  macros.merge(names);
  for (const std::string_view macro : macros) scoped += fmt::format("#undef {}\n", macro);
  return scoped;
}

std::string program_of(const Capabilities& device, const std::map<int, ProgramText>& routines) {
  const Source::Part common = common_part(device);
  std::string program = common.first.text_of(common.second);
  std::string each;
  for (const auto& [number, routine] : routines) {
    program += in_own_scope(routine.text(), number);
    each += fmt::format("apply({}) ", number);
  }
  return program + Source(device)
                       .define_code("FOR_ROUTINES(apply)", each)
                       .text_after(common, "conv/cpu/links.cl");
}

}  // namespace

const RoutineWriter* routine_writer_of(const Member& member) {
  return dynamic_cast<const RoutineWriter*>(member.choice.algorithm);
}

void Routine::write(const Capabilities& device, const Source& source, std::string_view file) {
  text = source.text_after(common_part(device), file);
  sizes = take_sizes(text);
  text.insert(0, fmt::format("#define SIZE_COUNT {}\n", sizes.size()));
}

int routine_number(const std::string& text) { return static_cast<int>(hash_of(text) >> 33); }

void RoutineProgram::add(std::span<const Recipe> recipes) {
  for (const Recipe& recipe : recipes) {
    for (const std::string& text : recipe.routines) {
      if (routines_.try_emplace(routine_number(text), text).second) source_ = {};
    }
  }
}

void RoutineProgram::lend_to(const Capabilities& device, std::span<Recipe> recipes) {
  for (Recipe& recipe : recipes) {
    if (std::exchange(recipe.routines, {}).empty()) continue;
    if (source_.empty()) source_ = program_of(device, routines_);
    recipe.source = source_;
  }
}

void borrow_program(const Capabilities& device, Recipe& recipe, const Recipe& lender) {
  const auto is_there = [&](const std::string& text) {
    return lender.source.text().find(fmt::format("apply({}) ", routine_number(text))) !=
           std::string::npos;
  };
  if (!recipe.routines.empty() && std::ranges::all_of(recipe.routines, is_there)) {
    recipe.source = lender.source;
    return;
  }
  RoutineProgram own;
  own.add({&recipe, 1});
  own.lend_to(device, {&recipe, 1});
}

}  // namespace cnn
