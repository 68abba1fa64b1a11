#include "engine/run/classifier.hpp"

#include "core/fail.hpp"
#include "ops/layout/reorder.hpp"

namespace cnn {

Classifier::Classifier(Network& network, const Normalisation& normalisation, Head head)
    : network_(&network),
      results_(network.context().allocate(result_words().bytes_for(network.plan().batch()))) {
  Context& context = network.context();
  context.fit_work_groups([&] {
    Plan plan = network.plan();
    plan.device = context.capabilities();
    stages_ = load_all(context, recipes_around(plan, normalisation, head));
  });
  stages_.back().bind(
      {{network.buffer_of(network.plan().outputs.front())}, results_, {}, network.overflow_flag()});

  // Some drivers make machine code only at the first launch.
  const std::size_t blank_bytes = sizeof(float) * image_shape().size();
  const cl::Buffer blank_image = context.allocate(blank_bytes);
  context.queue().enqueueFillBuffer(blank_image, 0.F, 0, blank_bytes);
  stages_.back().enqueue(1);
  for (const PixelType type : {PixelType::uint8, PixelType::float32})
    entry_from(blank_image, type).enqueue(1);
  context.queue().finish();
}

std::vector<Recipe> Classifier::recipes_around(const Plan& plan, const Normalisation& normalisation,
                                               Head head) {
  const Tensor& first = plan.tensors[plan.inputs.front()];
  return {
      reorder(plan.device, {first.shape, first.images, Element::u8, planar}, first, &normalisation),
      reorder(plan.device, {first.shape, first.images, Element::f32, planar}, first),
      softmax(plan.device, plan.tensors[plan.outputs.front()], head)};
}

LoadedStep& Classifier::entry_from(const cl::Buffer& pixels, PixelType type) {
  LoadedStep& entry = stages_[static_cast<std::size_t>(type)];
  entry.bind({{pixels},
              network_->buffer_of(network_->plan().inputs.front()),
              {},
              network_->overflow_flag()});
  return entry;
}

void Classifier::enqueue(const cl::Buffer& pixels, PixelType type, int images,
                         Network::Events* events) {
  const auto next_stage = [&] { return events != nullptr ? &events->emplace_back() : nullptr; };
  entry_from(pixels, type).enqueue(images, next_stage());
  network_->enqueue(images, events);
  stages_.back().enqueue(images, next_stage());
}

void Classifier::feed(const ImageSource& source, std::size_t first, int images) {
  require_shape_of(source);
  const std::size_t bytes = images * source.bytes_per_image();
  const cl::Buffer pixels = network_->context().allocate(bytes);
  network_->context().map(pixels, bytes, CL_MAP_WRITE_INVALIDATE_REGION,
                          [&](std::span<std::byte> mapped) { source.read(first, mapped); });
  entry_from(pixels, source.pixel_type()).enqueue(images);
}

ResultWords Classifier::result_words() const {
  const Plan& plan = network_->plan();
  return {plan.tensors[plan.outputs.front()].shape.size()};
}

std::vector<std::string> Classifier::stage_names() const {
  std::vector<std::string> names{"input"};
  for (const Step& step : network_->plan().steps) names.push_back(step.name());
  names.emplace_back("softmax");
  return names;
}

void Classifier::require_shape_of(const ImageSource& source) const {
  if (source.shape() != image_shape()) {
    fail("the model takes {} images, not {}", to_string(image_shape()), to_string(source.shape()));
  }
}

}  // namespace cnn
