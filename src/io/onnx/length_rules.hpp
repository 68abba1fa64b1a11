#pragma once

#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "io/onnx/lengths.hpp"

// How operators take tensors of varying length, where their batch rules do not settle that.
namespace cnn::importer {

/// Empty to leave the node to its batch rule.
using LengthResults = std::optional<std::vector<Value>>;
using LengthRule = LengthResults (*)(const Node&);

inline constexpr std::string_view along_varying =
    "it works along an axis whose length depends on the data";
inline constexpr double past_all = std::numeric_limits<double>::infinity();

/// A list of sizes, of which one follows from a varying length.
struct OpenSize {
  Value largest;
  int place = 0;
  Value size;
};

// What the rules share, in lengths.cpp.

int open_axis(const Node& node, int input);
const Value& count_in(const Value& value);
Value plain(Value value);
/// What the node gives at the bound, padding and all.
std::vector<Value> read_at_bound(Node node);
Value typed_like(const Value& value, const Value& model);
Value with_count(const Node& node, const Value& value, int axis, const Value& count);
/// `value`, as long at `axis` as `model` is at its own varying axis.
Value as_long_as(const Node& node, const Value& value, int axis, const Value& model,
                 bool moved = false);
/// With that number as its padding. Integers and booleans take the nearest that they have.
Value padded_with(const Node& node, const Value& value, double number);
/// For where the file needs just that length. The run stops at any other.
Value of_length(const Node& node, const Value& value, int length);
/// Gives those inputs that vary one length and one bound. The run stops if their lengths differ.
void equalise(Node& node, const std::vector<int>& inputs);
/// What treats each image of a batch as it would one alone also treats each place along an axis so.
LengthResults by_batch_rule(Node node);
std::optional<OpenSize> open_size(const Node& node, int input);

// In length_rules_of_shapes.cpp.

LengthResults vary_shape(const Node& node);
LengthResults vary_reshape(const Node& given);
LengthResults vary_expand(const Node& given);
LengthResults vary_constant_of_shape(const Node& given);
LengthResults vary_range(const Node& given);
LengthResults vary_slice(const Node& given);
LengthResults vary_pad(const Node& given);
LengthResults vary_concat(const Node& node);

// In length_rules_of_values.cpp.

LengthResults vary_gather(const Node& node);
LengthResults vary_gather_nd(const Node& node);
LengthResults vary_gather_elements(const Node& given);
LengthResults vary_scatter(const Node& given);
LengthResults vary_top_k(const Node& given);
LengthResults vary_suppression(const Node& given);
LengthResults vary_nonzero(const Node& given);
LengthResults vary_roi_align(const Node& given);
LengthResults vary_fallible(const Node& given);
LengthResults vary_mean(const Node& node);

/// For an operator whose results that number does not change. With `keeps`, they vary too.
LengthResults with_neutral_padding(const Node& given, double neutral, bool keeps);

enum class Neutral { zero, one, lowest, highest };

template <Neutral neutral, bool keeps = false>
LengthResults vary_with(const Node& node) {
  constexpr std::array numbers{0.0, 1.0, -past_all, past_all};
  return with_neutral_padding(node, numbers[static_cast<int>(neutral)], keeps);
}

}  // namespace cnn::importer
