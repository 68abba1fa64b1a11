#pragma once

#include "io/onnx/node.hpp"

// Arithmetic on tensors of integers. A device holds them in 32 bits, so a run stops where a wider
// type would need more.
namespace cnn::importer {

/// 0, 1, 2 and so on along `axis`, among `rank` axes.
Value counting(const Node& node, int length, int axis = 0, int rank = 1);

/// One layer that works value by value. The operands broadcast.
Value combine_in_layer(const Node& node, const Operation& operation,
                       const std::vector<Value>& operands);

/// Of the type int64, or what the kind gives. On constants alone it is worked out at once.
Value integral(const Node& node, Integral::Kind kind, const std::vector<Value>& operands,
               bool checked = true);
/// As operands of the first one's type meet, which is also the result's.
Value combine_integers(const Node& node, Integral::Kind kind, const Value& left,
                       const Value& right);
/// `chosen` where the condition holds and `other` elsewhere, of the type of `chosen`.
Value selected(const Node& node, const Value& condition, const Value& chosen, const Value& other);
/// Along `axes`, which keep a size of 1 if the span is whole.
Value scanned(const Node& node, const Value& value, const Axes& axes, Join join, Scan::Span span);

/// Booleans and bytes are stored as real numbers are. These two give the same numbers in the other
/// form, where they are not in it.
Value stored_as_integers(const Node& node, const Value& value);
Value stored_as_reals(const Node& node, const Value& value, bool checked = false);

/// Whether a result past int32 must stop the run. Narrower types wrap around.
bool passes_int32(int type);
/// Whole numbers as a tensor of `type` holds them: their low bits.
Value wrapped(const Node& node, const Value& value, int type);

/// A constant past an int's range is known only to be large.
bool is_saturated(const Value& value);
/// Throws an InputError for such a constant.
void require_known(const Value& value);

/// How the operator of that name works on integers, if its own reader knows only reals.
const Operator* integer_form_of(std::string_view name);

}  // namespace cnn::importer
