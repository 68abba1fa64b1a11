#include "api/sized_session.hpp"

#include "engine/run/job.hpp"
#include "engine/run/tensor_call.hpp"

namespace cnn {
namespace {

/// The step's programs, one after another.
std::string sources_of(const Recipe& recipe) {
  std::string text = recipe.source.text();
  for (const Launch& launch : recipe.launches) {
    if (text.find(launch.source.text()) == std::string::npos) text += launch.source.text();
  }
  return text;
}

std::size_t bytes_moved(const Plan& plan, const Step& step, const Recipe& recipe) {
  // Of a concatenation in place, only the step's own part.
  const auto bytes_of = [&](int tensor) { return plan.tensors[tensor].laid_out(planar).bytes(); };
  std::size_t bytes = bytes_of(step.output);
  for (const int input : step.inputs) bytes += bytes_of(input);
  return bytes + recipe.constant_bytes();
}

PlanOptions options_for(PlanOptions options, Use use) {
  options.expected_images = use.images;
  return options;
}

}  // namespace

Graph graph_for(const ModelData& model, Use use) {
  model.require_sizes();
  if (!use.classifies) return model.graph;
  return use.runs ? graph_with_logits(model) : logits_graph(model);
}

SizedSession::SizedSession(std::shared_ptr<Program> program, Model sized, Use wanted,
                           const PlanOptions& options, const Network::Loading& loading)
    : model(std::move(sized)),
      use(wanted),
      router(
          {std::move(program), graph_for(model.data(), use), options_for(options, use), loading}) {}

Signature SizedSession::usual_signature(const SessionOptions& options) const {
  return use.classifies ? signature_for(options.expected_pixels.value_or(PixelType::uint8))
                        : TensorCall::usual_signature(network(), model.data());
}

void SizedSession::prepare_usual_calls(const SessionOptions& options) {
  Signature wanted = latest = usual_signature(options);
  if (use.classifies && !options.expected_pixels)
    wanted.push_back(signature_for(PixelType::float32).front());
  if (use.classifies && use.runs)
    router.prepare_for(TensorCall::usual_signature(network(), model.data()));
  router.prepare_for(wanted);
}

Signature SizedSession::signature_for(PixelType type, Layout layout) const {
  Signature signature = classifying_signature(model.data(), type, layout);
  if (use.runs && use.classifies) signature.back().port = logits_port(model.data());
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
