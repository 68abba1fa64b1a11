#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "io/onnx/node.hpp"

namespace cnn::importer {

/// Values that are being normalised.
struct NormSubject {
  std::optional<Value> values;  ///< Empty if the file never makes them, as in E[x²] - E[x]².
  std::optional<Value> whole;   ///< If they are these less their mean over `centre`.
  Axes centre;

  [[nodiscard]] const Dims& dims() const { return (values ? values : whole).value().dims; }
};

/// What a tensor is on the way to a norm. With m as the subject's mean square, D stands for
/// max(sqrt(m + epsilon), least) + added.
struct NormPart {
  enum class Stage {
    values,        ///< gain * subject
    sizes,         ///< |subject|
    squares,       ///< subject²
    mean,          ///< factor * its mean
    squared_mean,  ///< factor * its mean²
    moment,        ///< factor * max(m + epsilon, least)
    deviation,     ///< factor * D
    inverse,       ///< factor * gain / D
    whole_term,    ///< whole * inverse
    mean_term,     ///< The mean of whole * inverse; with a shift, that less it.
  };
  Stage stage = Stage::values;
  NormSubject subject;
  Axes axes;  ///< Those that have been reduced.
  double factor = 1;
  double epsilon = 0;
  double least = 0;
  double added = 0;
  std::optional<Value> gain;
  std::optional<Value> shift;
  bool is_spread = false;  ///< It has been broadcast along the subject's axes.
  std::string inverse;     ///< For a term, the name of that tensor.
};

/// Finds the norms that a file spells out, by working out what each node makes of the parts before
/// it. So no spelling need be listed. The layers that a norm replaces lose their readers.
class SpeltNorms {
 public:
  /// Where the node ends a norm, its `output` becomes that of one layer.
  void follow(const Node& node, Value& output);

  using Parts = std::unordered_map<std::string, NormPart>;

 private:
  Parts parts_;
};

/// `value` normalised over `axes` as `form` says, which needs no parameters.
Value normalised(const Node& node, const Value& value, const Axes& axes, LayerNorm form);

}  // namespace cnn::importer
