#include "api/session_state.hpp"

#include <bit>

#include "api/image_dims.hpp"
#include "core/fail.hpp"
#include "engine/run/tensor_runner.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/model/scores.hpp"
#include "ops/conv/user/user_kernel.hpp"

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

PlannedStep describe_stage(StepInfo info, const Blueprint& blueprint, int output,
                           const Recipe& recipe) {
  info.output = blueprint.plan.tensors[output].shape;
  return {std::move(info),
          {},
          to_string(blueprint.plan.tensors[output]),
          blueprint.memory.buffer_of_tensor[output],
          static_cast<int>(std::ranges::count(recipe.launches, false, &Launch::once)),
          sources_of(recipe),
          blueprint.plan.tensors[output].bytes()};
}

std::size_t bytes_moved(const Plan& plan, const Step& step, const Recipe& recipe) {
  // Of a concatenation in place, only the step's own part.
  const auto bytes_of = [&](int tensor) { return plan.tensors[tensor].laid_out(planar).bytes(); };
  std::size_t bytes = bytes_of(step.output);
  for (const int input : step.inputs) bytes += bytes_of(input);
  for (const Constant& constant : recipe.constants) bytes += constant.bytes;
  return bytes;
}

std::shared_ptr<const Algorithm> read_kernel(const std::filesystem::path& path) {
  const InputFile file(path);
  if (file.size() > limits::kernel_bytes)
    fail("{}: a kernel file may have {} bytes, and it has {}", file.name(), limits::kernel_bytes,
         file.size());
  return user_kernel({file.name(), read_text(file)});
}

}  // namespace

PlanOptions plan_options(const SessionOptions& options) {
  PlanOptions made{.precision = options.precision,
                   .batch = options.batch,
                   .expected_images = options.expected_images,
                   .forced = {named_algorithm(options.algorithm)},
                   .tuning_file = options.tuning_file};
  if (options.kernel_file.empty()) return made;
  if (!options.algorithm.empty())
    fail("a kernel file takes the place of an algorithm, so give only one");
  if (options.precision != Precision::fp32)
    fail("{}: a kernel file runs only in fp32", options.kernel_file.string());
  made.users_kernel = read_kernel(options.kernel_file);
  made.forced = {made.users_kernel.get()};
  return made;
}

Graph graph_to_plan(const ModelData& model, const SessionOptions& options) {
  model.require_sizes();
  return options.purpose == Purpose::run ? model.graph : model.logits_graph();
}

Session::State::State(Model loaded, SessionOptions chosen)
    : model(std::move(loaded)),
      options(std::move(chosen)),
      context(select_device(options.device), options.profile || options.trace) {
  if (options.kept_sizes < 1) fail("a session keeps at least 1 size, not {}", options.kept_sizes);
  // A model that cannot classify may still run, and says why not when it is asked to.
  if (model.data().refusal && model.data().refusal->missing() == Missing::nothing)
    options.purpose = Purpose::run;
  if (!model.has_open_sizes()) sizes.emplace_back(context, model, options).network();
}

SizedSession& Session::State::sized_for(const std::vector<Dims>& dims, std::size_t images,
                                        Purpose purpose) {
  if (!model.has_open_sizes()) return sizes.front();
  SessionOptions settings = options;
  settings.purpose = purpose;
  // A plan is no larger than its jobs, and is remade only when they have doubled.
  if (options.batch == 0 && options.expected_images == 0)
    settings.expected_images = std::bit_ceil(images);

  const auto known = std::ranges::find_if(sizes, [&](const SizedSession& sized) {
    return std::ranges::equal(sized.model.data().graph.inputs, dims, {}, &GraphInput::dims);
  });
  if (known != sizes.end() && known->options.expected_images >= settings.expected_images) {
    sizes.splice(sizes.begin(), sizes, known);
    known->options.purpose = purpose;
    return *known;
  }
  Model sized = known != sizes.end() ? known->model : Model(with_dims(model.data(), dims));
  if (known != sizes.end()) {
    sizes.erase(known);
  } else if (std::ssize(sizes) == options.kept_sizes) {
    sizes.pop_back();
    context.forget_programs();
  }
  return sizes.emplace_front(context, std::move(sized), std::move(settings));
}

SizedSession& Session::State::sized_for(const ImageSource& images) {
  if (!model.has_open_sizes()) return sizes.front();
  if (images.size() == 0) fail("there are no images to take the model's open sizes from");
  return sized_for(dims_for_images(model.data(), images.shape()), images.size(), Purpose::classify);
}

SizedSession& Session::State::latest() {
  if (sizes.empty()) model.data().require_sizes();
  return sizes.front();
}

ImageClassifier& SizedSession::images() {
  return for_images ? *for_images : for_images.emplace(*context, model.data(), options);
}

Network& SizedSession::tensors() {
  if (for_tensors) return *for_tensors;
  const Graph& graph = model.data().graph;
  return for_tensors.emplace(*context, graph, with_host_ports(plan_options(options), graph),
                             options.progress);
}

std::size_t SizedSession::device_bytes() const {
  const auto bytes_of = [](const Network& network) {
    return network.blueprint().memory.working_bytes() + network.blueprint().memory.constant_bytes;
  };
  return (for_images ? bytes_of(for_images->network) + for_images->pipeline.device_bytes() : 0) +
         (for_tensors ? bytes_of(*for_tensors) : 0);
}

std::vector<PlannedStep> SizedSession::steps() {
  const Blueprint& blueprint = network().blueprint();
  const Plan& plan = blueprint.plan;
  std::vector<PlannedStep> described;
  for (const Step& step : plan.steps) {
    const StepInfo info{step.name(),
                        step.algorithm_name(),
                        to_string(step.choice.settings),
                        {},
                        step.flops_per_image()};
    const Recipe& recipe = blueprint.recipes[described.size()];
    described.push_back(describe_stage(info, blueprint, step.output, recipe));
    described.back().bytes = bytes_moved(plan, step, recipe);
    if (!step.task) continue;
    for (const Task& layer : step.task->layers())
      described.back().layers.push_back(layer.layer.name);
  }
  if (options.purpose == Purpose::run) return described;

  const std::vector<Recipe> around =
      Classifier::recipes_around(plan, model.data().normalisation, model.head());
  described.insert(described.begin(), describe_stage({"input", "reorder"}, blueprint,
                                                     plan.inputs.front(), around.front()));
  described.push_back(
      describe_stage({"softmax", "softmax"}, blueprint, plan.outputs.front(), around.back()));
  described.back().buffer = -1;
  return described;
}

}  // namespace cnn
