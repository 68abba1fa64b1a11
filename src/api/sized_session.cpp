#include "api/sized_session.hpp"

#include "api/plan_options.hpp"
#include "engine/run/job.hpp"
#include "engine/run/tensor_call.hpp"

namespace cnn {
namespace {

/// The step's programs, one after another.
std::string sources_of(const Recipe& recipe) {
  std::string text = recipe.source;
  for (const Launch& launch : recipe.launches) {
    if (text.find(launch.source) == std::string::npos) text += launch.source;
  }
  return text;
}

std::size_t bytes_moved(const Plan& plan, const Step& step, const Recipe& recipe) {
  // Of a concatenation in place, only the step's own part.
  const auto bytes_of = [&](int tensor) { return plan.tensors[tensor].laid_out(planar).bytes(); };
  std::size_t bytes = bytes_of(step.output);
  for (const int input : step.inputs) bytes += bytes_of(input);
  for (const Constant& constant : recipe.constants) bytes += constant.bytes;
  return bytes;
}

/// The model's outputs are the first, and the logits are those too or else the last.
Graph graph_for(const ModelData& model, Use use) {
  model.require_sizes();
  if (!use.classifies) return model.graph;
  return use.runs ? model.graph_with_logits() : model.logits_graph();
}

PlanOptions options_for(const SessionOptions& options, Use use) {
  PlanOptions made = plan_options(options);
  made.expected_images = use.images;
  return made;
}

}  // namespace

SizedSession::SizedSession(Context& context, Model sized, const SessionOptions& options, Use wanted)
    : model(std::move(sized)),
      use(wanted),
      router(context, graph_for(model.data(), use), options_for(options, use), options.progress) {
  if (use.runs) {
    latest = TensorCall::usual_signature(network(), model.data());
    router.prepare_for(latest);
  }
  if (!use.classifies) return;
  Signature wanted_edges = latest =
      signature_for(options.expected_pixels.value_or(PixelType::uint8));
  if (!options.expected_pixels) wanted_edges.push_back(signature_for(PixelType::float32).front());
  router.prepare_for(wanted_edges);
}

bool SizedSession::serves(Purpose purpose) const {
  if (purpose == Purpose::classify ? use.classifies : use.runs) return true;
  return model.data().gives_only_logits();
}

Signature SizedSession::signature_for(PixelType type, Layout layout) const {
  Signature signature = classifying_signature(model.data(), type, layout);
  if (use.runs && use.classifies) signature.back().port = model.data().logits_port();
  return signature;
}

std::vector<StepInfo> SizedSession::steps() {
  const Plan& body = network().plan();
  const MemoryPlan& memory = network().blueprint().memory;
  std::vector<StepInfo> described;
  for (const Route route = router.route(latest); const Route::Stage& stage : route.stages()) {
    const auto& [plan, step, recipe, edge, index] = stage;
    const Tensor& output = plan->tensors[step->output];
    StepInfo info{
        .name = step->name(),
        .algorithm = step->algorithm_name(),
        .settings = to_string(step->choice.settings),
        .output = (step->rule.head ? plan->tensors[step->inputs.front()] : output).shape,
        .flops_per_image = step->flops_per_image(),
        .bytes = bytes_moved(*plan, *step, *recipe),
        .tensor = to_string(output),
        .launches = static_cast<int>(std::ranges::count(recipe->launches, false, &Launch::once)),
        .source = sources_of(*recipe)};
    if (step->edge != Step::Edge::exit)
      info.buffer =
          memory.buffer_of_tensor[edge != nullptr ? tensor_at(body, edge->holding) : step->output];
    for (const Task& layer : step->task ? step->task.value().layers() : std::vector<Task>())
      info.layers.push_back(layer.layer.name);
    described.push_back(std::move(info));
  }
  return described;
}

}  // namespace cnn
