#pragma once

#include <map>
#include <string>

#include "io/onnx/batch_rules.hpp"
#include "io/onnx/length_rules.hpp"

// The table of operators. An operator has one row, in the file that reads it.
namespace cnn::importer {

/// How the type of an operator's results follows from its operands'.
enum class Typing {
  as_input,      ///< That of its first input.
  computes,      ///< Likewise, by arithmetic, so that integers may leave their range.
  chooses,       ///< Likewise, and each result is one of its operands' values.
  compares,      ///< Boolean.
  finds_places,  ///< As the first, but the places of values, as ArgMax gives them, are int64.
  own,           ///< Its reader says.
};

struct OperatorRow {
  Operator read;
  BatchRule batch;  ///< Where it leaves the images of a batch.
  Typing typing = Typing::as_input;
  LengthRule lengths = nullptr;  ///< How it takes an axis whose length depends on the data.
};

/// By the type of node, which has its domain before it unless that is ONNX's own.
using Operators = std::map<std::string, OperatorRow, std::less<>>;

/// Every operator that can be read. Their results have their types.
const Operators& all_operators();

inline constexpr std::string_view unknown_operator = "this operator is not supported";
/// Throws an InputError if there is none.
const OperatorRow& row_of(const NodeRecord& node);

/// Where a node's output has the images of a batch, by its row's rule.
BatchFound place_after(const BatchStep& step);

/// Reads the node by its row. One of constants alone is worked out once for all sizes, and for just
/// one of the values that they repeat.
std::vector<Value> outputs_of(const Node& node);

/// For an operator that is made of others: the first output of a node of that `type`.
Value applied(const Node& within, const std::string& type, std::vector<std::optional<Value>> inputs,
              std::map<std::string, Attribute> attributes = {});

// Each is defined in the file of its name.
Operators activation_operators();
Operators attention_operators();
Operators cast_operators();
Operators constant_operators();
Operators elementwise_operators();
Operators gather_operators();
Operators integer_product_operators();
Operators matrix_operators();
Operators movement_operators();
Operators norm_operators();
Operators quantised_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators sampling_operators();
Operators scatter_operators();
Operators selection_operators();
Operators window_operators();

inline Operator one_output(Value (*read)(const Node&)) {
  return [read](const Node& node) { return std::vector{read(node)}; };
}

/// For an operator that only makes layers: on constants alone, it runs them at once.
Operator folding(Operator read);

/// Gives the results of the operator of that `name` their type. Integers wrap around as theirs do.
Operator typed(const std::string& name, Typing typing, Operator read);

}  // namespace cnn::importer
