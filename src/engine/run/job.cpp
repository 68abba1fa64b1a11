#include "engine/run/job.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "engine/run/tensor_call.hpp"
#include "engine/run/tensor_transfers.hpp"
#include "ops/layers/softmax.hpp"

namespace cnn {
namespace {

std::span<const float> as_floats(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)};
}

/// Bytes need no check, so the device can take them as they lie.
const HostTensor* bytes_in_memory(const ImageSource& images) {
  return images.pixel_type() == PixelType::uint8 ? images.tensor() : nullptr;
}

}  // namespace

Signature classifying_signature(const ModelData& model, PixelType type, Layout layout) {
  const bool bytes = type == PixelType::uint8;
  Holding entry{true, 0, bytes ? Element::u8 : Element::f32, layout};
  if (bytes) entry.rule.pixels = pixel_rule_of(model);
  return {entry, {false, 0, Element::f32, planar, {.head = head_of_logits(model)}}};
}

Layout layout_of(const ImageSource& images) {
  const HostTensor* tensor = bytes_in_memory(images);
  return tensor != nullptr ? in_order_of_memory(*tensor, images.shape(), planar).second : planar;
}

void require_shape_of(const ImageSource& images, const ModelData& model) {
  if (images.shape() == model.image_shape()) return;
  fail("the model takes {} images, not {}", to_string(model.image_shape()),
       to_string(images.shape()));
}

Job::Job(const ImageSource& source, const ModelData& model, Progress progress, bool traced,
         const std::vector<double>& rates)
    : source_(source),
      prepared_(source, model),
      model_(model),
      progress_(std::move(progress)),
      traced_(traced),
      dispatcher_(source.size(), rates) {
  results_.classes = model.classifier.class_names.size();
  results_.predictions.resize(source.size());
  results_.logits.resize(source.size() * results_.classes);
  results_.images_by_device.resize(rates.size());
  stopwatch_ = {};
}

Call Job::staged_call(const Route& route, const Plan& plan, std::size_t images, PixelType type) {
  const Route::Stage& head = route.stages().back();
  const std::size_t image_bytes = plan.tensors[plan.inputs.front()].shape.size() * size_of(type);
  const std::size_t record_bytes =
      sizeof(float) * head.plan->tensors[head.step->output].shape.size();
  const auto staged = [](std::size_t bytes) {
    return Transfer{.image_bytes = bytes, .copy = [](auto...) {}, .grain = bytes};
  };
  return {&route, {staged(image_bytes)}, {staged(record_bytes)}, images, plan.batch()};
}

Call Job::call_for(int worker, const Network& network, const Route& route) {
  Call call = staged_call(route, network.plan(), source_.size(), source_.pixel_type());
  Transfer& input = call.inputs.front();
  constexpr std::size_t bytes_worth_a_read = 1 << 20;
  input.grain = round_up(bytes_worth_a_read, input.image_bytes);
  input.copy = [this, each = input.image_bytes](std::size_t offset, std::span<std::byte> staged) {
    read(offset / each, staged);
  };
  if (const HostTensor* tensor = bytes_in_memory(source_)) {
    const Shape shape = source_.shape();
    input = transfer_from(network.context(), in_order_of_memory(*tensor, shape, planar).first,
                          ValueType::uint8, shape.size(), "the images");
  }
  Transfer& output = call.outputs.front();
  output.copy = [this, each = output.image_bytes](std::size_t offset, std::span<std::byte> staged) {
    take_records(offset / each, staged);
  };
  call.claim = [this, worker](int most) {
    const std::scoped_lock lock(mutex_);
    return abandoned_ ? Batch{} : dispatcher_.claim(worker, most);
  };
  call.on_part = [this, worker, &route, &network](const FinishedPart& part) {
    const std::scoped_lock lock(mutex_);
    if (traced_) trace(part, route, network.plan().device.info.index);
    dispatcher_.complete(worker, part.batch.images, stopwatch_.seconds());
    results_.images_by_device[worker] += part.batch.images;
    delivered_ += part.batch.images;
    if (progress_) progress_("Classifying", delivered_, source_.size());
  };
  return call;
}

void Job::abandon() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
}

void Job::read(std::size_t first, std::span<std::byte> pixels) {
  if (source_.pixel_type() == PixelType::uint8) return source_.read(first, pixels);
  prepared_.read(first, pixels);
  const Range range = checked_range(as_floats(pixels), model_.image_shape(), first);
  const std::scoped_lock lock(mutex_);
  seen_ = joined(seen_, range);
}

void Job::take_records(std::size_t first, std::span<const std::byte> records) {
  const std::size_t classes = results_.classes;
  std::size_t image = first;
  for (auto rest = as_floats(records); !rest.empty(); rest = rest.subspan(2 + classes), ++image) {
    if (rest[0] < 0) fail("the logits of image {} are not finite: a layer overflowed", image);
    results_.predictions[image] = {static_cast<int>(rest[0]), rest[1]};
    std::ranges::copy(rest.subspan(2, classes), &results_.logits[image * classes]);
  }
}

void Job::trace(const FinishedPart& part, const Route& route, int device) {
  // The device's clock meets the job's at the moment when the first command was queued.
  const cl::Event& first = (part.uploads.empty() ? part.launches.front() : part.uploads).front();
  const cl_ulong origin = first.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>();
  const double queued_at = stopwatch_.seconds() - part.seconds_in_flight;
  const auto add = [&](const std::string& name, const char* lane, const auto& events) {
    for (const cl::Event& event : events) {
      const auto since =
          static_cast<cl_long>(event.getProfilingInfo<CL_PROFILING_COMMAND_START>() - origin);
      results_.timeline.push_back(
          {name, device, lane, queued_at + 1e-9 * static_cast<double>(since), seconds_of(event)});
    }
  };
  add("upload", "upload", part.uploads);
  for (std::size_t stage = 0; stage < part.launches.size(); ++stage)
    add(route.stages()[stage].step->name(), "compute", part.launches[stage]);
  add("download", "download", part.downloads);
}

Results Job::finish() {
  results_.seconds = stopwatch_.seconds();
  check_float_range(seen_, model_.normalisation);
  const std::vector<GraphOutput>& outputs = model_.graph.outputs;
  const auto mixed = std::ranges::find_if_not(outputs, &std::string::empty, &GraphOutput::obstacle);
  if (mixed != outputs.end() && source_.size() > 1)
    results_.warnings.push_back("the model is given each image alone: " + mixed->obstacle);
  return std::move(results_);
}

}  // namespace cnn
