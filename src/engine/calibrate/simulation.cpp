#include "engine/calibrate/simulation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "engine/run/input_check.hpp"

namespace cnn {
namespace {

/// The host reads every tensor, so a larger batch would gain little.
constexpr std::size_t simulated_batch = 32;

/// Of one image's real channels.
Range extremes_of(std::span<const float> values, const Tensor& tensor) {
  const std::size_t pitch = tensor.pitch();
  const std::size_t channels = tensor.shape.channels;
  // One of each for a channel, so that the loop is made of vectors.
  std::vector<float> least(channels, values.front());
  std::vector<float> most = least;
  std::vector<float> zeros(channels);  // Unless a value is not finite.
  for (std::size_t pixel = 0; pixel < values.size(); pixel += pitch) {
    for (std::size_t channel = 0; channel < channels; ++channel) {
      const float value = values[pixel + channel];
      least[channel] = std::min(least[channel], value);
      most[channel] = std::max(most[channel], value);
      zeros[channel] += 0 * value;
    }
  }
  if (std::reduce(zeros.begin(), zeros.end()) != 0) return in_floats;
  return {std::ranges::min(least), std::ranges::max(most)};
}

Recipe with_rounded_weights(const Plan& plan, Step step, Recipe recipe) {
  auto& convolution = std::get<Convolution>(step.task.value().layer.operation);
  convolution.weights = rounded_weights(convolution);
  Recipe rounded = plan.draft_of(step);
  recipe.constants = std::move(rounded.constants);
  recipe.pooled = std::move(rounded.pooled);
  return recipe;
}

PlanOptions options_to_simulate(const ImageSource& source) {
  PlanOptions options;
  options.expected_images = std::min(source.size(), simulated_batch);
  options.input_layouts = {planar};
  options.calibrating = true;
  return options;
}

}  // namespace

Simulation::Simulation(Context& context, const Graph& graph, const ImageSource& source,
                       Normalisation normalisation, Progress report)
    : context_(&context),
      source_(&source),
      normalisation_(std::move(normalisation)),
      report_(std::move(report)),
      planner_(context, graph, options_to_simulate(source)) {
  context.fit_work_groups([&] { load(); });
}

void Simulation::load() {
  if (report_) report_("Building kernels", 0, 1);
  blueprint_ = planner_.settle();
  buffers_ = allocate_all(*context_, blueprint_.memory.buffer_bytes);
  const std::vector<cl::Buffer> scratch = allocate_all(*context_, blueprint_.memory.scratch_bytes);
  const cl::Buffer overflow_flag = context_->allocate(sizeof(cl_int));

  std::vector<Recipe> recipes = blueprint_.recipes;
  std::vector<std::size_t> planned(recipes.size());
  std::iota(planned.begin(), planned.end(), 0);
  integer_steps_ = planned;
  ends_ = {0};
  tensors_ = {plan().inputs.front()};
  for (std::size_t index = 0; index < plan().steps.size(); ++index) {
    const Step& step = plan().steps[index];
    if (!step.task) continue;
    ends_.push_back(index + 1);
    tensors_.push_back(step.output);
    if (step.task->convolution() == nullptr) continue;
    integer_steps_[index] = recipes.size();
    planned.push_back(index);
    recipes.push_back(with_rounded_weights(plan(), step, recipes[index]));
  }
  steps_ = load_all(*context_, recipes);
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    const Step& step = plan().steps[planned[index]];
    Bindings bindings{{}, buffer_of(step.output), scratch, overflow_flag};
    for (const int tensor : step.inputs) bindings.inputs.push_back(buffer_of(tensor));
    steps_[index].bind(std::move(bindings));
  }
}

std::vector<Ranges> Simulation::extremes() {
  std::vector<std::size_t> all(source_->size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Ranges> found(tensors_.size(), Ranges(all.size()));
  for_batches(all, "Calibrating", [&](std::size_t first) {
    for (ValueId value = 0; value < std::ssize(found); ++value) {
      if (value > 0) make(value, {});
      for_images(tensors_[value], CL_MAP_READ, [&](std::size_t image, std::span<float> values) {
        found[value][first + image] = extremes_of(values, plan().tensors[tensors_[value]]);
      });
    }
  });
  return found;
}

OutputValues Simulation::run(Sample sample, const Ranges& ranges) {
  OutputValues outputs;
  for_batches(sample, "Comparing int8 with fp32", [&](std::size_t /*first*/) {
    go_on_from(0, ranges);
    append_outputs(outputs);
  });
  return outputs;
}

void Simulation::run_each_alone(Sample sample, const Ranges& ranges, const Take& take) {
  const cl::CommandQueue& queue = context_->queue();
  for_batches(sample, "Weighing layers", [&](std::size_t first) {
    for (ValueId value = 0; value < std::ssize(ranges); ++value) {
      if (report_) report_("Weighing layers", value, ranges.size());
      if (value > 0) make(value, {});
      if (ranges[value] == in_floats) continue;
      // What came before is the same for every value, so it is put aside and not made again.
      std::vector<std::pair<int, cl::Buffer>> kept;
      for (const int tensor : alive_after(value)) {
        kept.emplace_back(tensor, context_->allocate(bytes_of(tensor)));
        queue.enqueueCopyBuffer(buffer_of(tensor), kept.back().second, 0, 0, bytes_of(tensor));
      }
      Ranges alone(ranges.size(), in_floats);
      alone[value] = ranges[value];
      go_on_from(value, alone);
      OutputValues outputs;
      append_outputs(outputs);
      take(value, first, images_, outputs);
      for (const auto& [tensor, copy] : kept)
        queue.enqueueCopyBuffer(copy, buffer_of(tensor), 0, 0, bytes_of(tensor));
    }
  });
}

void Simulation::for_batches(Sample sample, std::string_view stage,
                             const std::function<void(std::size_t)>& work) {
  for (std::size_t first = 0; first < sample.size(); first += images_) {
    images_ = static_cast<int>(std::min<std::size_t>(plan().batch(), sample.size() - first));
    feed(sample.subspan(first, images_));
    work(first);
    if (report_) report_(stage, first + images_, sample.size());
  }
  context_->queue().finish();
}

void Simulation::feed(Sample batch) {
  const Shape shape = source_->shape();
  for_images(tensors_.front(), CL_MAP_WRITE_INVALIDATE_REGION,
             [&](std::size_t image, std::span<float> values) {
               if (source_->pixel_type() == PixelType::float32) {
                 source_->read(batch[image], std::as_writable_bytes(values));
                 checked_range(values, shape, batch[image]);
                 return;
               }
               std::vector<std::byte> bytes(values.size());
               source_->read(batch[image], bytes);
               for (std::size_t index = 0; index < bytes.size(); ++index) {
                 const std::size_t channel = index / shape.pixels();
                 values[index] = (static_cast<float>(bytes[index]) - normalisation_.mean[channel]) /
                                 normalisation_.deviation[channel];
               }
             });
}

void Simulation::for_images(int tensor, cl_map_flags access,
                            const std::function<void(std::size_t, std::span<float>)>& use) {
  context_->map(buffer_of(tensor), bytes_of(tensor), access, [&](std::span<std::byte> data) {
    const std::span values(reinterpret_cast<float*>(data.data()), data.size() / sizeof(float));
    const std::size_t each = values.size() / images_;
    workers_.run(images_,
                 [&](std::size_t image) { use(image, values.subspan(image * each, each)); });
  });
}

void Simulation::round(int tensor, Range range) {
  if (range == in_floats) return;
  const Quantisation steps = Quantisation::covering(range);
  for_images(tensor, CL_MAP_READ | CL_MAP_WRITE, [steps](std::size_t, std::span<float> values) {
    // Adding this leaves no bits for a fraction. Unlike rint(), it becomes vector code everywhere.
    constexpr float whole = 0x1.8p23F;
    const float scale = steps.scale;
    const float inverse = 1 / scale;
    const float low = steps.dequantise(0);
    const float high = steps.dequantise(255);
    for (float& value : values) value = std::min(std::max(value, low), high);
    for (float& value : values) value = (value * inverse + whole - whole) * scale;
  });
}

void Simulation::go_on_from(ValueId value, const Ranges& ranges) {
  for (ValueId next = value; next < std::ssize(tensors_); ++next) {
    if (next > value) make(next, ranges);
    if (!ranges.empty()) round(tensors_[next], ranges[next]);
  }
}

void Simulation::make(ValueId value, const Ranges& ranges) {
  const ValueId input = fused().graph.layer_of(value).inputs.front();
  const bool in_int8 = !ranges.empty() && ranges[input] != in_floats;
  for (std::size_t step = ends_[value - 1]; step < ends_[value]; ++step)
    steps_[in_int8 ? integer_steps_[step] : step].enqueue(images_);
}

void Simulation::append_outputs(OutputValues& outputs) {
  outputs.resize(plan().outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Tensor& tensor = plan().tensors[plan().outputs[index]];
    std::vector<float>& output = outputs[index];
    const std::size_t start = output.size();
    output.resize(start + images_ * tensor.shape.size());
    for_images(plan().outputs[index], CL_MAP_READ, [&](std::size_t image, std::span<float> values) {
      float* place = &output[start + image * tensor.shape.size()];
      for (std::size_t pixel = 0; pixel < values.size(); pixel += tensor.pitch()) {
        for (int channel = 0; channel < tensor.shape.channels; ++channel)
          *place++ = static_cast<float>(
              read_element(tensor.element, std::as_bytes(values), pixel + channel));
      }
    });
  }
}

std::vector<int> Simulation::alive_after(ValueId value) const {
  std::set<int> wanted(plan().outputs.begin(), plan().outputs.end());
  wanted.insert(tensors_[value]);
  for (std::size_t step = plan().steps.size(); step-- > ends_[value];) {
    wanted.erase(plan().steps[step].output);
    wanted.insert(plan().steps[step].inputs.begin(), plan().steps[step].inputs.end());
  }
  return {wanted.begin(), wanted.end()};
}

const cl::Buffer& Simulation::buffer_of(int tensor) const {
  return buffers_[blueprint_.memory.buffer_of_tensor[tensor]];
}

std::size_t Simulation::bytes_of(int tensor) const {
  return plan().tensors[tensor].bytes() / plan().batch() * images_;
}

}  // namespace cnn
