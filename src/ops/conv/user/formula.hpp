#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// The whole-number arithmetic in which a user's kernel file gives its work sizes.
namespace cnn {

using Variables = std::map<std::string, std::int64_t, std::less<>>;

/// Works out formulas that are separated by commas. They have numbers, variables, + - * /,
/// brackets, min(a, b), max(a, b) and round_up(a, multiple). Throws an InputError.
std::vector<std::int64_t> evaluate_formulas(std::string_view text, const Variables& variables);

}  // namespace cnn
