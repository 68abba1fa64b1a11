#include "engine/run/network.hpp"

#include <algorithm>
#include <mutex>
#include <optional>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "ops/layout/reorder.hpp"

namespace cnn {
namespace {

Recipe entry_recipe(const Plan& plan, const Normalisation& normalisation, PixelType type) {
  const Tensor& first = plan.tensors.front();
  const bool bytes = type == PixelType::uint8;
  const Tensor pixels{first.shape, first.images, bytes ? Element::u8 : Element::f32, planar};
  return reorder(plan.device, pixels, first, bytes ? &normalisation : nullptr);
}

/// How many of `steps`, from the first on, run as one launch.
std::size_t chain_length(std::span<const Step> steps) {
  constexpr std::size_t longest_chain = 24;  // Longer ones take too long to build.
  const auto joins = [&](const Step& step) {
    return step.task && step.choice.algorithm == steps.front().choice.algorithm &&
           step.choice.algorithm->chains(*step.task, step.choice.settings);
  };
  const auto considered = steps.first(std::min(steps.size(), longest_chain));
  return std::max<std::size_t>(1, std::ranges::find_if_not(considered, joins) - considered.begin());
}

double flops_per_image(const Task& task) {
  const Convolution* convolution = task.convolution();
  if (convolution == nullptr) return 0;
  const Extent positions = convolution->window.positions(task.input().shape);
  return 2.0 * static_cast<double>(convolution->weights->size()) * positions.area();
}

}  // namespace

Network::Network(const Graph& graph, const SessionOptions& options)
    : context_(select_device(options.device), options.profile || options.trace),
      fused_(fuse(graph)),
      overflow_flag_(context_.allocate(sizeof(cl_int))) {
  clear_overflow();
  context_.fit_work_groups([&] {
    blueprint_ = make_blueprint(context_, fused_.graph, options);
    allocate_buffers();
    load(make_stages(), options.progress);
  });
}

void Network::allocate_buffers() {
  const auto replace = [&](std::vector<cl::Buffer>& buffers, std::span<const std::size_t> sizes) {
    buffers.clear();
    for (const std::size_t bytes : sizes) buffers.push_back(context_.allocate(bytes));
  };
  replace(buffers_, blueprint_.memory.buffer_bytes);
  replace(scratch_, blueprint_.memory.scratch_bytes);
  results_ = context_.allocate(result_words().bytes_for(plan().batch()));
}

Network::Stage Network::stage_of(std::span<const Step> steps) const {
  const Step& first = steps.front();
  const auto index = static_cast<cl_int>(&first - plan().steps.data());
  Stage stage{blueprint_.recipes[index],
              {{}, buffer_of(first.output), scratch_, overflow_flag_, index + 1}};
  if (steps.size() == 1) {
    for (const int tensor : first.inputs) stage.bindings.inputs.push_back(buffer_of(tensor));
    return stage;
  }
  const std::vector<int>& places = blueprint_.memory.buffer_of_tensor;
  std::vector<Link> links;
  for (const Step& step : steps) {
    links.push_back({step.task.value(), step.choice.settings, {}, places[step.output]});
    for (const int tensor : step.inputs) links.back().inputs.push_back(places[tensor]);
  }
  stage.bindings.inputs = buffers_;
  stage.recipe = first.choice.algorithm->prepare_chain(links);
  return stage;
}

std::vector<Network::Stage> Network::make_stages() const {
  const std::size_t blank_bytes = sizeof(float) * fused_.graph.input.size();
  const cl::Buffer blank_image = context_.allocate(blank_bytes);
  context_.queue().enqueueFillBuffer(blank_image, 0.F, 0, blank_bytes);

  std::vector<Stage> stages;
  for (const PixelType type : {PixelType::uint8, PixelType::float32}) {
    stages.push_back({entry_recipe(plan(), fused_.graph.normalisation, type),
                      {{blank_image}, buffer_of(0), {}, overflow_flag_}});
  }
  for (std::span<const Step> rest = plan().steps; !rest.empty();) {
    const std::size_t length = context_.profiling() ? 1 : chain_length(rest);
    stages.push_back(stage_of(rest.first(length)));
    rest = rest.subspan(length);
  }
  stages.push_back({softmax(plan().device, plan().tensors.back()),
                    {{buffer_of(plan().steps.back().output)}, results_, {}, overflow_flag_}});
  return stages;
}

void Network::load(const std::vector<Stage>& stages, const Progress& progress) {
  std::mutex mutex;
  std::size_t done = 0;
  const auto count_one = [&] {
    const std::scoped_lock lock(mutex);
    if (progress) progress("Building kernels", ++done, 2 * stages.size());
  };
  std::vector<std::optional<LoadedStep>> loaded(stages.size());
  parallel_for(stages.size(), [&](std::size_t index) {
    loaded[index].emplace(context_, stages[index].recipe);
    count_one();
  });

  // Some drivers make machine code only at the first launch.
  for (std::size_t index = 0; index < loaded.size(); ++index) {
    LoadedStep& step =
        (index < 2 ? entries_ : steps_).emplace_back(std::move(loaded[index].value()));
    step.bind(stages[index].bindings);
    step.enqueue(1);
    context_.queue().finish();
    count_one();
  }
}

LoadedStep& Network::entry_from(const cl::Buffer& pixels, PixelType type) {
  LoadedStep& entry = entries_[static_cast<std::size_t>(type)];
  entry.bind({{pixels}, buffer_of(0), {}, overflow_flag_});
  return entry;
}

void Network::enqueue(const cl::Buffer& pixels, PixelType type, int images, Events* events) {
  const auto next_stage = [&] { return events != nullptr ? &events->emplace_back() : nullptr; };
  entry_from(pixels, type).enqueue(images, next_stage());
  for (LoadedStep& step : steps_) step.enqueue(images, next_stage());
}

void Network::clear_overflow() {
  context_.queue().enqueueFillBuffer(overflow_flag_, no_overflow, 0, sizeof no_overflow);
}

void Network::step_through(const ImageSource& source, std::size_t first, int images,
                           const Visitor& before, const Visitor& after) {
  require_shape_of(source);
  const std::size_t bytes = images * source.bytes_per_image();
  const cl::Buffer pixels = context_.allocate(bytes);
  context_.map(pixels, bytes, CL_MAP_WRITE_INVALIDATE_REGION,
               [&](std::span<std::byte> mapped) { source.read(first, mapped); });
  entry_from(pixels, source.pixel_type()).enqueue(images);
  for (std::size_t index = 0; index < plan().steps.size(); ++index) {
    before(plan().steps[index]);
    steps_[index].enqueue(images);
    after(plan().steps[index]);
  }
}

const cl::Buffer& Network::buffer_of(int tensor) const {
  return buffers_[blueprint_.memory.buffer_of_tensor[tensor]];
}

std::vector<StepInfo> Network::describe_stages() const {
  std::vector<StepInfo> stages{{"input", "reorder", "", plan().tensors.front().shape}};
  for (const Step& step : plan().steps) {
    stages.push_back({step.name, step.algorithm_name(), to_string(step.choice.settings),
                      plan().tensors[step.output].shape,
                      step.task ? flops_per_image(*step.task) : 0});
  }
  stages.push_back({"softmax", "softmax", "", plan().tensors.back().shape});
  return stages;
}

void Network::require_shape_of(const ImageSource& source) const {
  if (source.shape() != fused_.graph.input) {
    fail("the model takes {} images, not {}", to_string(fused_.graph.input),
         to_string(source.shape()));
  }
}

}  // namespace cnn
