#include "cnn/calibrate.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "engine/calibrate/float_layers.hpp"
#include "engine/calibrate/ranges.hpp"
#include "engine/run/input_check.hpp"
#include "graph/in_model_order.hpp"
#include "graph/own_scales.hpp"

namespace cnn {
namespace {

/// Drops an earlier calibration. A quantised file's own scales stay.
void forget_ranges(Graph& graph) {
  for (ValueId value = 0; value <= graph.last(); ++value) graph.calibrated(value).reset();
  adopt_own_scales(graph);
}

/// The scores that an ArgMax ranks, if `value` is its result: a class's number has no size by which
/// to tell an error. Any other value stands for itself.
ValueId judged_by(const Graph& graph, ValueId value) {
  const auto input_of = [&](ValueId made) { return graph.layer_of(made).inputs.front(); };
  const auto is_made_by = [&]<class Kind>(ValueId made, const Kind& /*kind*/) {
    return !graph.is_input(made) && std::holds_alternative<Kind>(graph.layer_of(made).operation);
  };
  ValueId scores = value;
  while (is_made_by(scores, Rearrange{})) scores = input_of(scores);
  if (graph.is_input(scores) || !is_arg_max(graph.layer_of(scores))) return value;
  scores = input_of(scores);
  return is_made_by(scores, Softmax{}) ? input_of(scores) : scores;
}

/// The graph with the outputs that int8 is judged by, a classifier's scores first. Where those are
/// not the model's own outputs, they and all that is made from them stay in floats.
Graph with_judged_outputs(Graph& graph, std::optional<ValueId> scores) {
  std::vector<bool> follows(graph.last() + 1);
  std::vector<GraphOutput> outputs;
  const auto judge = [&](ValueId value) {
    if (std::ranges::count(outputs, value, &GraphOutput::value) == 0) outputs.push_back({value});
  };
  const auto keep_in_floats_from = [&](ValueId first) {
    for (ValueId value = first; value <= graph.last(); ++value) {
      const auto is_marked = [&](ValueId input) -> bool { return follows[input]; };
      if (value == first || std::ranges::any_of(graph.layer_of(value).inputs, is_marked))
        follows[value] = true;
      if (follows[value] && !graph.calibrated(value)) graph.calibrated(value) = in_floats;
    }
  };
  if (scores) {
    judge(judged_by(graph, *scores));
    keep_in_floats_from(outputs.front().value);
  }
  for (const GraphOutput& output : graph.outputs) {
    if (follows[output.value]) continue;
    const ValueId judged = judged_by(graph, output.value);
    judge(judged);
    if (judged != output.value) keep_in_floats_from(judged);
  }
  return {graph.inputs, graph.layers, outputs};
}

/// Evenly spread, and as many as the host can hold the outputs of.
std::vector<std::size_t> sample_of(const std::vector<std::size_t>& images, const Graph& graph) {
  constexpr std::size_t most_images = 128;
  constexpr std::size_t most_values = 1 << 25;
  std::size_t values = 0;
  for (const GraphOutput& output : graph.outputs) values += graph.shape_of(output.value).size();
  std::vector<std::size_t> sample(
      std::min(images.size(), std::clamp<std::size_t>(most_values / values, 1, most_images)));
  for (std::size_t index = 0; index < sample.size(); ++index)
    sample[index] = images[index * images.size() / sample.size()];
  return sample;
}

void count_layers(const Graph& fused, const Ranges& ranges, CalibrationReport& report) {
  const auto was_kept = [&](ValueId value) {
    return ranges[value] == in_floats && !fused.is_output(value) && !fused.calibrated(value);
  };
  report.layers = fused.layers.size();
  report.float_layers = std::ranges::count_if(fused.layers, [&](const Layer& layer) {
    return std::ranges::any_of(layer.inputs, was_kept);
  });
}

}  // namespace

Model calibrate(const Model& model, const ImageSource& images, const SessionOptions& options,
                Int8Layers layers) {
  if (images.size() == 0) fail("there are no images to calibrate on");
  return with_device_errors([&] {
    const Model sized = model.sized_for(images.shape());
    ModelData data = sized.data();
    data.require_images();
    if (images.shape() != data.image_shape()) {
      fail("the model takes {} images, not {}", to_string(data.image_shape()),
           to_string(images.shape()));
    }
    forget_ranges(data.graph);
    std::optional<ScoreForm> form;
    if (sized.is_classifier())
      form = {data.classifier.head, data.classifier.scores == Scores::probabilities};
    const Graph judged = with_judged_outputs(
        data.graph, form ? std::optional(data.classifier.logits) : std::nullopt);
    Context context(select_device(options.device));
    const InModelOrder ordered(images, data);
    Simulation simulation(context, judged, ordered, data.normalisation, options.progress);
    const auto& [fused, origins] = simulation.fused();

    const UsualRanges usual(fused, simulation.extremes());
    // Ranges from raw pixels would spoil every later job, whose own images may well be right.
    if (form && images.pixel_type() == PixelType::float32 && !fused.calibrated(0))
      check_float_range(usual.ranges.front(), data.normalisation);
    const std::vector<std::size_t> sample = sample_of(usual.images, fused);
    const Comparison comparison(fused, form, simulation.run(sample));
    Outcome outcome{usual.ranges, comparison.harm_of(simulation.run(sample, usual.ranges))};
    if (layers == Int8Layers::harmless)
      outcome = with_least_floats(simulation, sample, comparison, outcome);

    for (std::size_t value = 0; value < origins.size(); ++value) {
      std::optional<Range>& range = data.graph.calibrated(origins[value]);
      if (!range) range = outcome.ranges[value];
    }
    count_layers(fused, outcome.ranges, outcome.harm.report);
    data.calibration = outcome.harm.report;
    return Model(std::move(data));
  });
}

}  // namespace cnn
