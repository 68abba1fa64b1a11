#include "io/onnx/batch_rules.hpp"

#include <algorithm>
#include <sstream>

#include "core/fail.hpp"
#include "io/onnx/einsum.hpp"

namespace cnn::importer {
namespace {

using Found = std::optional<BatchPlace>;
using BatchRule = Found (*)(const BatchStep&);

int rank_of(const Dims& dims) { return static_cast<int>(dims.size()); }
const Dims& dims_of(const BatchStep& step, int input) { return step.single.input(input).dims; }
bool is_shared(const BatchTrace& trace) { return !trace.place && !trace.constant; }

/// The first input's place, if no other holds images. They may hold sizes, which the caller checks.
Found first_beside_sizes(const BatchStep& step) {
  const bool alone = std::none_of(step.inputs.begin() + 1, step.inputs.end(),
                                  [](const BatchTrace& trace) { return trace.place.has_value(); });
  return alone ? step.inputs.front().place : Found();
}

Found first_alone(const BatchStep& step) {
  const bool alone = std::all_of(step.inputs.begin() + 1, step.inputs.end(), is_shared);
  return alone ? step.inputs.front().place : Found();
}

Found on_first_axis(const BatchStep& step) {
  const Found place = first_alone(step);
  return place && place->axis == 0 ? place : Found();
}

int named_axis(const BatchStep& step, int usual) {
  return step.single.axis(step.single.integer("axis", usual), rank_of(dims_of(step, 0)));
}

template <int usual>
Found beside_axis(const BatchStep& step) {
  const Found place = first_alone(step);
  return place && place->axis != named_axis(step, usual) ? place : Found();
}

template <int usual>
Found before_axis(const BatchStep& step) {
  const Found place = first_alone(step);
  return place && place->axis < named_axis(step, usual) ? place : Found();
}

Found through_softmax(const BatchStep& step) {
  return step.single.opset < 13 ? before_axis<1>(step) : beside_axis<-1>(step);
}

Found without_axes(const BatchStep& step, const Axes& axes) {
  Found place = first_alone(step);
  if (!place || std::ranges::count(axes, place->axis) != 0) return {};
  if (rank_of(step.output) == rank_of(dims_of(step, 0))) return place;
  const int axis = place->axis;
  place->axis -= static_cast<int>(std::ranges::count_if(axes, [&](int at) { return at < axis; }));
  return place;
}

Found through_reduction(const BatchStep& step) {
  const Node& node = step.single;
  const Axes axes = node.list("axes", 1).value_or(Axes{});
  if (axes.empty() && node.integer("noop_with_empty_axes", 0) == 0) return {};
  return without_axes(step, node.axes(axes, rank_of(dims_of(step, 0))));
}

Found through_argument(const BatchStep& step) { return without_axes(step, {named_axis(step, 0)}); }

/// Operands meet at their last axes. Those without images must be repeated along the batch.
Found through_operands(const BatchStep& step, const std::vector<int>& operands) {
  Found common;
  for (const int index : operands) {
    const auto& [place, constant] = step.inputs[index];
    if (constant && !place) return {};
    if (!place) continue;
    const Dims& dims = dims_of(step, index);
    const BatchPlace own{place->axis + rank_of(step.output) - rank_of(dims), place->run};
    if (own.axis < 0 || dims[place->axis] != step.output[own.axis] || common.value_or(own) != own)
      return {};
    common = own;
  }
  for (const int index : operands) {
    if (!common || step.inputs[index].place || !step.single.has(index)) continue;
    const Dims& dims = dims_of(step, index);
    const int axis = common->axis - rank_of(step.output) + rank_of(dims);
    if (axis >= 0 && dims[axis] != 1) return {};
  }
  return common;
}

Found through_broadcast(const BatchStep& step) {
  return through_operands(step, all_axes(static_cast<int>(step.inputs.size())));
}

template <int right>
Found through_product(const BatchStep& step) {
  const int left_rank = rank_of(dims_of(step, 0));
  const int right_rank = rank_of(dims_of(step, right));
  if (right_rank <= 2 && !step.inputs[right].place) {
    const Found place = first_alone(step);
    return place && place->axis < left_rank - 1 ? place : Found();
  }
  if (left_rank < 2 || right_rank < 2) return {};
  const Found place = through_operands(step, {0, right});
  return place && place->axis < rank_of(step.output) - 2 ? place : Found();
}

/// The images must lie along one subscript of the result. Other operands are repeated along it.
Found through_einsum(const BatchStep& step) {
  const Equation equation(step.single);
  Found common;
  for (int index = 0; const auto& [place, constant] : step.inputs) {
    const int own = index++;
    if (constant && !place) return {};
    if (!place) continue;
    const std::optional<int> axis = axis_of(equation.result, equation.operands[own][place->axis]);
    if (!axis || dims_of(step, own)[place->axis] != step.output[*axis]) return {};
    const BatchPlace found{*axis, place->run};
    if (common.value_or(found) != found) return {};
    common = found;
  }
  for (int index = 0; common && index < std::ssize(step.inputs); ++index) {
    const auto axis = axis_of(equation.operands[index], equation.result[common->axis]);
    if (!step.inputs[index].place && axis && dims_of(step, index)[*axis] != 1) return {};
  }
  return common;
}

Found through_gemm(const BatchStep& step) {
  const Found place = first_alone(step);
  if (!place || place->axis != step.single.integer("transA", 0)) return {};
  return BatchPlace{0, place->run};
}

/// Queries, keys and values, then perhaps a mask.
Found through_attention(const BatchStep& step) {
  const Found place = step.inputs.front().place;
  if (!place || place->axis != 0 || rank_of(step.output) < 3) return {};
  for (int index = 1; index < std::ssize(step.inputs); ++index) {
    const BatchTrace& trace = step.inputs[index];
    if (trace.place != place && (index < 3 || !is_shared(trace))) return {};
  }
  return place;
}

Found through_reshape(const BatchStep& step) {
  const Found place = first_beside_sizes(step);
  if (!place) return {};
  const Dims& before = dims_of(step, 0);
  const int run = place->run * count_between(before, place->axis + 1, rank_of(before));
  const Dims after = step.evaluate(step.trial).front().dims;
  for (int axis = 0; axis < rank_of(step.output); ++axis) {
    const int stride = count_between(step.output, axis + 1, rank_of(step.output));
    const BatchPlace found{axis, run / stride};
    if (after == in_trial_batch(step.output, found) && run % stride == 0 &&
        step.output[axis] % found.run == 0) {
      return found;
    }
  }
  return {};
}

Found through_transpose(const BatchStep& step) {
  Found place = first_alone(step);
  if (!place) return {};
  const Axes axes = all_axes(rank_of(step.output));
  const Axes order = step.single.list("perm").value_or(Axes(axes.rbegin(), axes.rend()));
  place->axis = static_cast<int>(std::ranges::find(order, place->axis) - order.begin());
  return place;
}

Found through_expand(const BatchStep& step) {
  const Found place = first_beside_sizes(step) ? through_operands(step, {0}) : Found();
  const Dims after = broadcast(step.trial.input(0).dims, step.trial.required_list("sizes", 1));
  return place && after == in_trial_batch(step.output, *place) ? place : Found();
}

Found through_slice(const BatchStep& step) {
  const Found place = first_beside_sizes(step);
  if (!place) return {};
  const auto cuts_of = [&](const Node& node) {
    const std::vector<int> starts = node.required_list("starts", 1);
    const std::vector<int> ends = node.required_list("ends", 2);
    const Axes axes = node.list("axes", 3).value_or(all_axes(rank_of(starts)));
    const std::vector<int> steps = node.list("steps", 4).value_or(std::vector(starts.size(), 1));
    if (std::min({starts.size(), ends.size(), steps.size()}) < axes.size()) fail(across_images);
    std::map<int, std::array<int, 3>> cuts;
    for (std::size_t at = 0; at < axes.size(); ++at) {
      const int axis = node.axis(axes[at], rank_of(step.output));
      const int size = node.input(0).dims[axis];
      // A fixed end past the trial's batch still cuts a larger one, unless no batch reaches it.
      constexpr int endless = 1'000'000'000;
      const bool may_cut = axis == place->axis && ends[at] < endless;
      const std::array cut{starts[at], may_cut ? ends[at] : std::min(ends[at], size), steps[at]};
      if (cut != std::array{0, size, 1}) cuts[axis] = cut;
    }
    return cuts;
  };
  const auto cuts = cuts_of(step.single);
  return !cuts.contains(place->axis) && cuts == cuts_of(step.trial) ? place : Found();
}

/// The inputs from `first` on, at every `stride`, are joined.
template <std::size_t first, std::size_t stride>
Found through_concat(const BatchStep& step) {
  const Found place = step.inputs.at(first).place;
  for (std::size_t index = first; index < step.inputs.size(); index += stride) {
    if (step.inputs[index].place != place) return {};
  }
  const int axis = step.single.axis(step.single.integer("axis", 0), rank_of(step.output));
  return place && place->axis != axis ? place : Found();
}

Found keeping_length(const BatchStep& step, Found place) {
  return place && dims_of(step, 0)[place->axis] == step.output[place->axis] ? place : Found();
}

Found through_growth(const BatchStep& step) { return keeping_length(step, first_alone(step)); }

Found through_resize(const BatchStep& step) {
  if (!step.single.has(3) || step.single.input(3).size() != rank_of(step.output))
    return through_growth(step);
  const Found place = keeping_length(step, first_beside_sizes(step));
  return place && step.trial.list("sizes", 3) == in_trial_batch(step.output, *place) ? place
                                                                                     : Found();
}

/// Along the batch's own axis, each image must pick from itself what it would pick alone. PyTorch
/// spells as_strided() so.
Found through_own_indices(const BatchStep& step, BatchPlace place) {
  const Value& single = step.single.constant(1);
  const Value& trial = step.trial.constant(1);
  if (single.rank() == 0 || trial.dims != in_trial_batch(single.dims, {})) return {};
  const int length = dims_of(step, 0)[place.axis];
  for (int at = 0, count = single.size(); at < trial_batch * count; ++at) {
    const int own = checked_index(single.at(at % count), length);
    const int wanted = (own / place.run * trial_batch + at / count) * place.run + own % place.run;
    if (checked_index(trial.at(at), trial_batch * length) != wanted) return {};
  }
  return BatchPlace{place.axis, single.dims.front()};
}

Found through_gather(const BatchStep& step) {
  if (const Found own = first_beside_sizes(step); own && own->axis == named_axis(step, 0))
    return through_own_indices(step, *own);
  Found place = beside_axis<0>(step);
  if (place && place->axis > named_axis(step, 0)) place->axis += rank_of(dims_of(step, 1)) - 1;
  return place;
}

Found through_gather_nd(const BatchStep& step) {
  Found place = first_alone(step);
  if (!place || place->axis < dims_of(step, 1).back()) return {};
  place->axis += rank_of(step.output) - rank_of(dims_of(step, 0));
  return place;
}

std::map<std::string, BatchRule> all_batch_rules() {
  const std::vector<std::pair<BatchRule, const char*>> kinds{
      {through_broadcast,
       "Abs Add And BiasGelu Cast Ceil Celu Clip Cos Div Dropout Elu Equal Erf Exp FastGelu Floor "
       "Gelu Greater GreaterOrEqual HardSigmoid HardSwish Identity IsNaN LeakyRelu Less "
       "LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or Pow PRelu QLinearAdd "
       "QLinearLeakyRelu QLinearMul QLinearSigmoid QuickGelu Reciprocal Relu Round Selu Shrink "
       "Sigmoid Sign Sin Softplus Softsign Sqrt Sub Sum Swish Tanh ThresholdedRelu Where Xor"},
      {first_alone, "DequantizeLinear QuantizeLinear"},
      {on_first_axis,
       "AveragePool BatchNormalization Conv ConvInteger ConvTranspose DepthToSpace "
       "GlobalAveragePool GlobalLpPool GlobalMaxPool GroupNormalization InstanceNormalization "
       "LpPool LRN MaxPool QLinearAveragePool QLinearConv QLinearGlobalAveragePool SpaceToDepth"},
      {through_reduction,
       "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
       "ReduceSum ReduceSumSquare"},
      {through_argument, "ArgMax ArgMin"},
      {through_softmax, "Hardmax LogSoftmax Softmax"},
      {before_axis<-1>, "LayerNormalization QLinearSoftmax RMSNormalization"},
      {beside_axis<-1>, "LpNormalization"},
      {beside_axis<0>, "Split"},
      {through_product<1>, "MatMul MatMulInteger"},
      {through_product<3>, "QLinearMatMul"},
      {through_einsum, "Einsum"},
      {through_gemm, "Gemm QGemm"},
      {through_attention, "Attention"},
      {through_reshape, "Flatten Reshape Squeeze Unsqueeze"},
      {through_transpose, "Transpose"},
      {through_expand, "Expand"},
      {through_slice, "Slice"},
      {through_concat<0, 1>, "Concat"},
      {through_concat<2, 3>, "QLinearConcat"},
      {through_growth, "Pad Tile Upsample"},
      {through_resize, "Resize"},
      {through_gather, "Gather"},
      {through_gather_nd, "GatherND"}};
  std::map<std::string, BatchRule> rules;
  for (const auto& [rule, types] : kinds) {
    std::istringstream words(types);
    for (std::string type; words >> type;) rules[type] = rule;
  }
  return rules;
}

}  // namespace

Dims in_trial_batch(Dims dims, BatchPlace place) {
  dims.at(place.axis) *= trial_batch;
  return dims;
}

std::optional<BatchPlace> place_after(const BatchStep& step) {
  static const std::map<std::string, BatchRule> rules = all_batch_rules();
  const std::string& type = step.single.record.type;
  const auto rule = rules.find(type.substr(type.rfind('.') + 1));
  return rule == rules.end() ? std::nullopt : rule->second(step);
}

}  // namespace cnn::importer
