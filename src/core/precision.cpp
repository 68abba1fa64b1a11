#include "cnn/precision.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"

namespace cnn {
namespace {
constexpr std::array<std::string_view, all_precisions.size()> precision_names{
    "fp32", "tf32", "fp16", "bf16", "int8"};
}  // namespace

std::string_view to_string(Precision precision) {
  return precision_names.at(static_cast<std::size_t>(precision));
}

Precision parse_precision(std::string_view name) {
  for (const Precision precision : all_precisions) {
    if (to_string(precision) == name) return precision;
  }
  fail("unknown precision '{}'; choose from {}", name, fmt::join(precision_names, ", "));
}

}  // namespace cnn
