#include "io/onnx/spelt_norms.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

using NormStage = NormPart::Stage;
using MaybePart = std::optional<NormPart>;

bool are_one_tensor(const std::optional<Value>& one, const std::optional<Value>& other) {
  return one && other && !one->constant && !other->constant && one->stored == other->stored &&
         one->view == other->view && one->dims == other->dims;
}

bool are_one_subject(const NormSubject& one, const NormSubject& other) {
  return are_one_tensor(one.values, other.values) ||
         (are_one_tensor(one.whole, other.whole) && one.centre == other.centre);
}

/// A file's own 1 / n has been rounded.
bool is_near_one(double factor) { return std::abs(factor - 1) < 1e-6; }

bool is_plain(const NormPart& part) {
  return part.epsilon == 0 && part.least == 0 && !part.is_spread;
}

bool is_statistic(const NormPart& part) {
  return part.stage >= NormStage::mean && part.stage <= NormStage::inverse;
}

/// Whether a statistic of these dims meets, by broadcasting, the values that it is of.
bool meets_subject(const NormPart& part, Dims dims) {
  Dims reduced = part.subject.dims();
  if (dims.size() > reduced.size()) return false;
  for (const int axis : part.axes) reduced[axis] = 1;
  dims.insert(dims.begin(), reduced.size() - dims.size(), 1);
  return part.is_spread || dims == reduced;
}

MaybePart root_of(MaybePart part) {
  if (!part || part->stage != NormStage::moment) return {};
  part->stage = NormStage::deviation;
  part->factor = std::sqrt(part->factor);
  part->least = std::sqrt(part->least);
  return part;
}

MaybePart inverse_of(MaybePart part) {
  if (!part || part->stage != NormStage::deviation) return {};
  part->stage = NormStage::inverse;
  part->factor = 1 / part->factor;
  return part;
}

MaybePart multiple_of(MaybePart part, double number) {
  if (!part || !is_statistic(*part) || !std::isnormal(number) || number < 0) return {};
  part->factor *= number;
  return part;
}

MaybePart raised_by(MaybePart part, double number) {
  if (!part || !std::isfinite(number) || number < 0) return {};
  number /= part->factor;
  if (part->stage == NormStage::deviation) {
    part->added += number;
  } else if (part->stage == NormStage::moment) {
    part->epsilon += number;
    if (part->least > 0) part->least += number;
  } else {
    return {};
  }
  return part;
}

MaybePart no_less_than(MaybePart part, double number) {
  if (!part || !std::isfinite(number) ||
      (part->stage != NormStage::moment && part->stage != NormStage::deviation))
    return {};
  part->least = std::max(part->least, number / part->factor - part->added);
  return part;
}

/// One node, with the parts that it reads.
class NormStep {
 public:
  NormStep(const Node& node, const SpeltNorms::Parts& parts) : node_(&node), parts_(&parts) {}

  /// What its output is, if that is a part.
  [[nodiscard]] MaybePart result(const Value& output) const {
    const std::string& type = node_->record.type;
    if (type.starts_with("Reduce") || type == "GlobalAveragePool") return reduced(type);
    if (type == "Abs") return NormPart{NormStage::sizes, subject(0)};
    if (type == "Pow") return power();
    if (type == "Sub") return difference(output);
    if (type == "Mul" || type == "Add" || type == "Max") {
      const MaybePart part = commuting(type, 0, output);
      return part ? part : commuting(type, 1, output);
    }
    if (type == "Div") {
      if (const auto number = scalar(1)) return multiple_of(known(0), 1 / *number);
      return multiple_of(inverse_of(known(1)), scalar(0).value_or(0));
    }
    return of_first(type, output);
  }

  /// The whole norm, as an inverse that its subject is multiplied by.
  [[nodiscard]] MaybePart norm() const {
    const std::string& type = node_->record.type;
    if (type == "Div") return applied_to(0, inverse_of(statistic(1, NormStage::deviation)));
    if (type == "Sub") return of_terms(0, false);
    for (const int side : {0, 1}) {
      if (type != "Mul" && type != "Add") break;
      MaybePart found = type == "Add" ? of_terms(side, true)
                                      : applied_to(side, statistic(1 - side, NormStage::inverse));
      if (found) return found;
    }
    return {};
  }

 private:
  [[nodiscard]] const NormPart* find(int input) const {
    if (!node_->has(input)) return nullptr;
    const auto found = parts_->find(node_->record.inputs[input]);
    return found == parts_->end() ? nullptr : &found->second;
  }

  [[nodiscard]] MaybePart known(int input) const {
    const NormPart* part = find(input);
    return part != nullptr ? MaybePart(*part) : std::nullopt;
  }

  [[nodiscard]] MaybePart known(int input, NormStage stage) const {
    const NormPart* part = find(input);
    return part != nullptr && part->stage == stage ? MaybePart(*part) : std::nullopt;
  }

  /// Only if it is ready to meet its subject.
  [[nodiscard]] MaybePart statistic(int input, NormStage stage) const {
    const MaybePart part = known(input, stage);
    return part && meets_subject(*part, node_->input(input).dims) ? part : std::nullopt;
  }

  [[nodiscard]] NormSubject subject(int input) const {
    const MaybePart part = known(input, NormStage::values);
    return part && !part->gain ? part->subject : NormSubject{node_->input(input)};
  }

  [[nodiscard]] bool is_constant(int input) const {
    return node_->has(input) && node_->input(input).constant;
  }

  [[nodiscard]] std::optional<double> scalar(int input) const {
    if (!is_constant(input) || node_->input(input).size() != 1) return {};
    return node_->input(input).at(0);
  }

  [[nodiscard]] MaybePart of_first(const std::string& type, const Value& output) const {
    MaybePart part = known(0);
    if (!part) return {};
    if (type == "Sqrt") return root_of(part);
    if (type == "Reciprocal") return inverse_of(part);
    if (type == "Relu") return no_less_than(part, 0);
    if (type == "Clip") {
      const double most = node_->scalar(2, node_->real("max", std::numeric_limits<float>::max()));
      return most < std::numeric_limits<float>::max()
                 ? std::nullopt
                 : no_less_than(part, node_->scalar(1, node_->real("min", 0)));
    }
    if (type == "Identity" || type.starts_with("Cast"))
      return output.stored == node_->input(0).stored ? part : std::nullopt;
    if (!is_statistic(*part)) return {};
    if (type == "Expand" && output.dims == node_->input(0).dims) return part;
    if (row_of(node_->record).batch == through_reshape)
      return part->is_spread ? std::nullopt : part;
    if (type != "Expand" || output.dims != part->subject.dims() ||
        !meets_subject(*part, node_->input(0).dims))
      return {};
    part->is_spread = true;
    return part;
  }

  [[nodiscard]] MaybePart squared() const {
    if (MaybePart mean = known(0, NormStage::mean)) {
      mean->stage = NormStage::squared_mean;
      mean->factor *= mean->factor;
      return mean;
    }
    const MaybePart sizes = known(0, NormStage::sizes);
    return NormPart{NormStage::squares, sizes ? sizes->subject : subject(0)};
  }

  [[nodiscard]] MaybePart power() const {
    const std::optional<double> exponent = scalar(1);
    if (exponent == 2) return squared();
    if (exponent == 0.5) return root_of(known(0));
    if (exponent == -0.5) return inverse_of(root_of(known(0)));
    return exponent == -1 ? inverse_of(known(0)) : std::nullopt;
  }

  [[nodiscard]] Axes reduced_axes() const {
    const int rank = node_->input(0).rank();
    Axes axes = node_->axes(node_->list("axes", 1).value_or(Axes{}), rank);
    if (axes.empty() && node_->integer("noop_with_empty_axes", 0) == 0) axes = all_axes(rank);
    if (node_->record.type == "GlobalAveragePool")
      std::erase_if(axes, [](int axis) { return axis < 2; });
    return axes;
  }

  [[nodiscard]] MaybePart reduced(const std::string& type) const {
    const bool averages = type == "ReduceMean" || type == "GlobalAveragePool";
    const bool squares = type == "ReduceSumSquare" || type == "ReduceL2";
    if (!averages && !squares && type != "ReduceSum") return {};
    const Dims& dims = node_->input(0).dims;
    NormPart part{squares ? NormStage::moment : NormStage::mean, subject(0)};
    if (const NormPart* before = squares ? nullptr : find(0); before != nullptr) {
      const bool goes_on =
          (before->stage == NormStage::mean || before->stage == NormStage::moment) &&
          is_plain(*before) && dims.size() == before->subject.dims().size() &&
          meets_subject(*before, dims);
      if (goes_on && (before->stage == NormStage::mean || before->subject.values)) part = *before;
      if (before->stage == NormStage::squares && dims == before->subject.dims())
        part = {NormStage::moment, before->subject};
    }
    for (const int axis : reduced_axes()) {
      if (std::ranges::count(part.axes, axis) == 0) part.axes.push_back(axis);
      if (!averages) part.factor *= dims[axis];
    }
    std::ranges::sort(part.axes);
    return type == "ReduceL2" ? root_of(part) : part;
  }

  [[nodiscard]] MaybePart difference(const Value& output) const {
    if (const MaybePart mean = statistic(1, NormStage::mean);
        mean && is_near_one(mean->factor) && are_one_tensor(mean->subject.values, node_->input(0)))
      return NormPart{NormStage::values, {output, node_->input(0), mean->axes}};
    if (MaybePart term = known(1, NormStage::mean_term); term && !term->shift && is_constant(0)) {
      term->shift = node_->input(0);
      return term;
    }
    MaybePart moment = known(0, NormStage::moment);
    const MaybePart square = known(1, NormStage::squared_mean);
    if (!moment || !square || !is_plain(*moment) || !is_plain(*square) ||
        moment->axes != square->axes || !is_near_one(moment->factor / square->factor) ||
        node_->input(0).dims != node_->input(1).dims ||
        !are_one_tensor(moment->subject.values, square->subject.values))
      return {};
    moment->subject = {std::nullopt, moment->subject.values, moment->axes};
    return moment;
  }

  /// With the input `side` as the part.
  [[nodiscard]] MaybePart commuting(const std::string& type, int side, const Value& output) const {
    if (node_->inputs.size() != 2 || is_constant(side)) return {};
    const std::optional<double> number = scalar(1 - side);
    if (type == "Add") return number ? raised_by(known(side), *number) : std::nullopt;
    if (type == "Max") return number ? no_less_than(known(side), *number) : std::nullopt;
    if (are_one_tensor(node_->input(0), node_->input(1))) return squared();
    if (MaybePart part = multiple_of(known(side), number.value_or(0))) return part;
    MaybePart inverse = statistic(side, NormStage::inverse);
    if (!is_constant(1 - side)) return inverse ? term_of(*inverse, side) : std::nullopt;
    if (inverse && !inverse->gain) {
      inverse->gain = node_->input(1 - side);
      inverse->is_spread = true;
      return inverse;
    }
    if (output.dims != node_->input(side).dims) return {};
    return NormPart{.subject = subject(side), .gain = node_->input(1 - side)};
  }

  /// TensorFlow spells a norm as x * inverse + (shift - mean * inverse).
  [[nodiscard]] MaybePart term_of(NormPart part, int side) const {
    const MaybePart mean = statistic(1 - side, NormStage::mean);
    const bool is_mean = mean && is_near_one(mean->factor) && mean->axes == part.axes &&
                         are_one_tensor(mean->subject.values, part.subject.whole);
    if (part.subject.centre != part.axes ||
        (!is_mean && !are_one_tensor(node_->input(1 - side), part.subject.whole)))
      return {};
    part.stage = is_mean ? NormStage::mean_term : NormStage::whole_term;
    part.inverse = node_->record.inputs[side];
    return part;
  }

  [[nodiscard]] MaybePart of_terms(int side, bool shifted) const {
    const MaybePart whole = known(side, NormStage::whole_term);
    const MaybePart mean = known(1 - side, NormStage::mean_term);
    return whole && mean && whole->inverse == mean->inverse && mean->shift.has_value() == shifted
               ? mean
               : std::nullopt;
  }

  [[nodiscard]] MaybePart applied_to(int input, MaybePart inverse) const {
    if (!inverse || !node_->has(input) || is_constant(input)) return {};
    if (are_one_subject(subject(input), inverse->subject)) return inverse;
    const MaybePart gained = known(input, NormStage::values);
    if (!gained || inverse->gain || !are_one_subject(gained->subject, inverse->subject)) return {};
    inverse->gain = gained->gain;
    return inverse;
  }

  const Node* node_;
  const SpeltNorms::Parts* parts_;
};

/// What is too small for a float must still keep 0 / 0 away.
float kept_above_zero(double number) {
  return number > 0 ? std::max(static_cast<float>(number), std::numeric_limits<float>::min()) : 0;
}

/// The number of groups, if the values to be normalised together lie in runs of whole channels.
std::optional<int> groups_in_place(const Builder& builder, const Value& value, const Axes& axes) {
  const Shape stored = builder.graph().shape_of(value.stored);
  const auto parts = value.view.split(value.dims);
  if (!parts || !value.view.covers(stored.size()) ||
      builder.grid_for(value, value.dims).has_as_channels(axes))
    return {};
  int members = 1;
  for (const int axis : axes) members *= value.dims[axis];
  const auto is_outer = [&](const View::Axis& loop) { return loop.stride >= members; };
  for (const int axis : axes) {
    if (std::ranges::any_of((*parts)[axis], is_outer)) return {};
  }
  return members % stored.pixels() == 0 ? std::optional(value.size() / members) : std::nullopt;
}

/// Folding gives the layer the scales that follow it.
Value as_one_layer(const Node& node, const NormPart& norm) {
  const NormSubject& subject = norm.subject;
  const LayerNorm form{.epsilon = kept_above_zero(norm.epsilon),
                       .centred = subject.whole && subject.centre == norm.axes,
                       .least_deviation = kept_above_zero(norm.least),
                       .added_deviation = kept_above_zero(norm.added)};
  Value result = (form.centred ? subject.whole : subject.values).value();
  const bool is_usual = form.centred && form.least_deviation == 0 && form.added_deviation == 0;
  if (const auto groups =
          is_usual ? groups_in_place(node.builder, result, norm.axes) : std::nullopt) {
    const Graph& graph = node.builder.graph();
    const int channels = graph.shape_of(result.stored).channels;
    result.stored = node.builder.emit(
        GroupNorm{*groups, form.epsilon, filled(graph, channels, 1), filled(graph, channels, 0)},
        {result.stored});
  } else {
    result = normalised(node, result, norm.axes, form);
  }
  using enum Arithmetic::Kind;
  if (norm.factor != 1) result = combine(node, multiply, result, real_constant(norm.factor));
  if (norm.gain) result = combine(node, multiply, result, *norm.gain);
  if (norm.shift) result = combine(node, add, result, *norm.shift);
  return result;
}

}  // namespace

Value normalised(const Node& node, const Value& value, const Axes& axes, LayerNorm form) {
  int channels = 1;
  for (const int axis : axes) channels *= value.dims[axis];
  node.builder.budget().spend(channels);
  form.weights = filled(node.builder.graph(), channels, 1);
  form.bias = filled(node.builder.graph(), channels, 0);
  return node.builder.along(value, axes, form, value.dims);
}

void SpeltNorms::follow(const Node& node, Value& output) {
  // Before opset 7, operands did not meet at their last axes.
  if (output.constant || !is_real_type(type_of(output)) || node.opset < 7) return;
  const auto varies = [](const std::optional<Value>& input) { return input && input->varying; };
  if (std::ranges::any_of(node.inputs, varies)) return;
  const NormStep step(node, parts_);
  if (const MaybePart norm = step.norm()) {
    node.builder.begin_node(node.record.name + "/norm");
    output = with_type(as_one_layer(node, *norm).reshaped(output.dims), type_of(output));
  } else if (MaybePart part = step.result(output)) {
    parts_[node.record.outputs.front()] = std::move(*part);
  }
}

}  // namespace cnn::importer
