// Resize and Upsample. Every mode becomes a table of taps for each axis.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "graph/limits.hpp"
#include "io/file/text.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

/// What becomes of one axis. Positions are worked out in float32, as ONNX Runtime does it, since
/// that decides the ties between nearest pixels.
struct Stretch {
  int from = 1;
  int to = 1;
  float scale = 1;

  [[nodiscard]] bool changes() const { return from != to || scale != 1; }
};

bool is_upsample(const Node& node) { return node.record.type == "Upsample" || node.opset < 11; }

float source_position(const std::string& rule, const Stretch& stretch, int index) {
  const auto x = static_cast<float>(index);
  const auto from = static_cast<float>(stretch.from);
  const auto to = static_cast<float>(stretch.to);
  const float centred = (x + 0.5F) / stretch.scale - 0.5F;
  if (rule == "half_pixel") return centred;
  if (rule == "asymmetric") return x / stretch.scale;
  if (rule == "pytorch_half_pixel") return stretch.to > 1 ? centred : 0;
  if (rule == "align_corners") return stretch.to > 1 ? x * (from - 1) / (to - 1) : 0;
  if (rule == "tf_half_pixel_for_nn") return (x + 0.5F) / stretch.scale;
  if (rule != "half_pixel_symmetric") fail("the transformation {} is not supported", excerpt(rule));
  return from / 2 * (1 - to / (stretch.scale * from)) + centred;
}

float nearest_to(const std::string& rule, float position) {
  if (rule == "floor") return std::floor(position);
  if (rule == "ceil") return std::ceil(position);
  // Rounding may have moved a tie a little. ONNX Runtime allows as much.
  const float half = std::floor(position) + 0.5F;
  if (std::abs(position - half) <= 1e-6F) position = half;
  if (rule == "round_prefer_ceil") return std::floor(position + 0.5F);
  if (rule != "round_prefer_floor") fail("the nearest_mode {} is not supported", excerpt(rule));
  return std::ceil(position - 0.5F);
}

/// Keys' cubic convolution kernel (1981).
double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

Resample::Axis nearest_taps(const Node& node, const Stretch& stretch,
                            const std::vector<float>& positions) {
  const char* old_rule = stretch.scale < 1 ? "ceil" : "floor";
  const std::string rule =
      is_upsample(node) ? old_rule : node.text("nearest_mode", "round_prefer_floor");
  Resample::Axis axis;
  for (const float position : positions) {
    axis.starts.push_back(std::clamp(saturated(nearest_to(rule, position)), 0, stretch.from - 1));
  }
  return axis;
}

/// Appends the taps' weights to `weights`.
Resample::Axis taps_of(const Node& node, const Stretch& stretch, std::vector<float>& weights) {
  const std::string mode = node.text("mode", "nearest");
  const std::string rule =
      is_upsample(node) ? "asymmetric" : node.text("coordinate_transformation_mode", "half_pixel");
  std::vector<float> positions(stretch.to);
  for (int index = 0; index < stretch.to; ++index) {
    positions[index] =
        stretch.changes() ? source_position(rule, stretch, index) : static_cast<float>(index);
  }
  if (mode == "nearest" || !stretch.changes()) {
    weights.insert(weights.end(), stretch.to, 1);
    return nearest_taps(node, stretch, positions);
  }
  const bool cubic = mode == "cubic";
  if (!cubic && mode != "linear" && mode != "bilinear")
    fail("the mode {} is not supported", excerpt(mode));
  const double sharpness = node.real("cubic_coeff_a", -0.75);
  const bool inside_only = node.integer("exclude_outside", 0) != 0;
  const double narrowing = node.integer("antialias", 0) != 0 ? std::min(stretch.scale, 1.F) : 1;
  const int reach = saturated(std::ceil((cubic ? 2 : 1) / narrowing));
  if (reach > limits::side / 2) fail("its filter is wider than the limit of {}", limits::side);

  Resample::Axis axis{2 * reach};
  node.builder.budget().spend(positions.size() * axis.taps);
  for (const double position : positions) {
    const int start = axis.starts.emplace_back(saturated(std::floor(position) + 1 - reach));
    std::vector<double> own(axis.taps);
    double total = 0;
    for (int tap = 0; tap < axis.taps; ++tap) {
      if (inside_only && (start + tap < 0 || start + tap >= stretch.from)) continue;
      const double distance = std::abs(start + tap - position) * narrowing;
      own[tap] = cubic ? cubic_weight(distance, sharpness) : std::max(1 - distance, 0.0);
      total += own[tap];
    }
    for (const double weight : own) weights.push_back(static_cast<float>(weight / total));
  }
  return axis;
}

Value scales_of(const Node& node) {
  const int index = is_upsample(node) ? 1 : 2;
  if (node.has(index)) return node.constant(index);
  if (const Value* scales = node.attribute("scales")) return *scales;
  if (node.attribute("width_scale") == nullptr) return Value::of({0}, std::vector<float>());
  return Value::of({4}, std::vector{1.F, 1.F, static_cast<float>(node.real("height_scale", 1)),
                                    static_cast<float>(node.real("width_scale", 1))});
}

/// The node's sizes may be bounds, within which the proportions are kept.
void keep_proportions(const Node& node, std::vector<Stretch>& named) {
  const std::string policy = node.text("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch") return;
  if (policy != "not_larger" && policy != "not_smaller")
    fail("the policy {} is not supported", excerpt(policy));
  const auto [least, most] = std::ranges::minmax(named, {}, &Stretch::scale);
  for (Stretch& stretch : named) {
    stretch.scale = policy == "not_larger" ? least.scale : most.scale;
    stretch.to = saturated(std::round(stretch.scale * static_cast<float>(stretch.from)));
  }
}

std::vector<Stretch> stretches_of(const Node& node) {
  const Dims& dims = node.input(0).dims;
  const int rank = node.input(0).rank();
  const Axes axes = node.list("axes").value_or(all_axes(rank));
  const Value scales = scales_of(node);
  const bool sized = scales.size() == 0;
  const Value& given = sized ? node.constant(3) : scales;
  if (given.size() != std::ssize(axes) || axes.empty())
    fail("it has {} sizes or scales for {} axes", given.size(), axes.size());
  std::vector<Stretch> named;
  for (int index = 0; index < given.size(); ++index) {
    const int axis = checked_index(axes[index], rank);
    const auto from = static_cast<float>(dims[axis]);
    const auto number = static_cast<float>(given.at(index));
    named.push_back(
        {dims[axis], saturated(sized ? number : number * from), sized ? number / from : number});
  }
  if (sized) keep_proportions(node, named);

  std::vector<Stretch> stretches;
  for (const int size : dims) stretches.push_back({size, size});
  for (std::size_t index = 0; index < named.size(); ++index) {
    const Stretch& stretch = named[index];
    if (!stretch.changes()) continue;
    if (stretch.to < 1 || stretch.to > limits::side)
      fail("it resizes an axis to {}, not to between 1 and {}", stretch.to, limits::side);
    stretches[node.axis(axes[index], rank)] = stretch;
  }
  return stretches;
}

/// One whose rows and columns include the one or two axes that are `resized`.
Frame frame_for_resizing(const Builder& builder, const Value& value, const Axes& resized) {
  Dims grown = value.dims;
  for (const int axis : resized) grown[axis] = 2;
  Axes others = long_axes(grown);
  Frame frame = builder.frame_for(value, others);
  if (std::ranges::find_first_of(frame[0], resized) == frame[0].end()) return frame;
  std::erase_if(others, [&](int axis) { return std::ranges::count(resized, axis) != 0; });
  return {others, Axes(resized.begin(), resized.end() - 1), Axes{resized.back()}};
}

Value read_resize(const Node& node) {
  Value value = node.input(0);
  const std::vector<Stretch> stretches = stretches_of(node);
  Axes waiting = all_axes(value.rank());
  std::erase_if(waiting, [&](int axis) { return !stretches[axis].changes(); });
  while (!waiting.empty()) {
    const Axes resized(waiting.end() - std::min<int>(std::ssize(waiting), 2), waiting.end());
    waiting.resize(waiting.size() - resized.size());
    const Frame frame = frame_for_resizing(node.builder, value, resized);
    Dims dims = value.dims;
    std::vector<float> weights;
    const auto taps_for = [&](const Axes& slot) {
      if (slot.empty()) return taps_of(node, {}, weights);
      const int axis = slot.front();
      const Stretch stretch = std::ranges::count(resized, axis) != 0
                                  ? stretches[axis]
                                  : Stretch{dims[axis], dims[axis]};
      dims[axis] = stretch.to;
      return taps_of(node, stretch, weights);
    };
    Resample resample{taps_for(frame[1]), taps_for(frame[2])};
    resample.weights = share(std::move(weights));
    value =
        Builder::lift(node.builder.emit(resample, {node.builder.place(value, frame)}), dims, frame);
  }
  return value;
}

/// A constant that repeats one number, as a mask of ones does, only grows or shrinks.
std::vector<Value> read_any_resize(const Node& node) {
  const Value& value = node.input(0);
  const auto moves = [](const View::Axis& loop) { return loop.stride != 0; };
  if (!value.constant || value.size() < 2 || std::ranges::any_of(value.view.axes, moves))
    return folding(one_output(read_resize))(node);
  Dims dims;
  for (const Stretch& stretch : stretches_of(node)) dims.push_back(stretch.to);
  return {node.builder.expanded({{}, {.offset = value.view.offset}, 0, value.constant}, dims)};
}

BatchFound through_resize(const BatchStep& step) {
  if (!step.single.has(3) || step.single.input(3).size() != rank_of(step.output))
    return through_growth(step);
  const BatchFound place = keeping_length(step, first_beside_sizes(step));
  return place && step.trial.list("sizes", 3) == in_trial_batch(step.output, *place) ? place
                                                                                     : BatchFound();
}

}  // namespace

Operators resize_operators() {
  return {{"Resize", {read_any_resize, through_resize}},
          {"Upsample", {read_any_resize, through_growth}}};
}

}  // namespace cnn::importer
