#include "engine/run/classifier.hpp"

#include "core/fail.hpp"
#include "ops/layout/reorder.hpp"

namespace cnn {

namespace {

constexpr std::size_t head_stage = 2;

}  // namespace

Classifier::Classifier(Network& network, Normalisation normalisation, Head head,
                       std::optional<PixelType> expected)
    : network_(&network),
      results_(network.context().allocate(result_words().bytes_for(network.plan().batch()))),
      normalisation_(std::move(normalisation)),
      head_(head) {
  Context& context = network.context();
  const auto types =
      expected ? std::vector{*expected} : std::vector{PixelType::uint8, PixelType::float32};
  std::vector<std::size_t> wanted{head_stage};
  for (const PixelType type : types) wanted.push_back(static_cast<std::size_t>(type));
  load(wanted);
  stages_.at(head_stage)
      .bind({{network.buffer_of(network.plan().outputs.front())},
             results_,
             {},
             network.overflow_flag()});

  // Some drivers make machine code only at the first launch.
  const std::size_t blank_bytes = sizeof(float) * image_shape().size();
  const cl::Buffer blank_image = context.allocate(blank_bytes);
  context.queue().enqueueFillBuffer(blank_image, 0.F, 0, blank_bytes);
  stages_.at(head_stage).enqueue(1);
  for (const PixelType type : types) entry_from(blank_image, type).enqueue(1);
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

void Classifier::load(const std::vector<std::size_t>& stages) {
  Context& context = network_->context();
  context.fit_work_groups([&] {
    Plan plan = network_->plan();
    plan.device = context.capabilities();
    const std::vector<Recipe> all = recipes_around(plan, normalisation_, head_);
    std::vector<Recipe> recipes(stages.size());
    std::ranges::transform(stages, recipes.begin(), [&](std::size_t stage) { return all[stage]; });
    std::vector<LoadedStep> loaded = load_all(context, recipes);
    for (std::size_t index = 0; index < stages.size(); ++index)
      stages_.emplace(stages[index], std::move(loaded[index]));
  });
}

LoadedStep& Classifier::entry_from(const cl::Buffer& pixels, PixelType type) {
  const auto stage = static_cast<std::size_t>(type);
  if (!stages_.contains(stage)) load({stage});
  LoadedStep& entry = stages_.at(stage);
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
  stages_.at(head_stage).enqueue(images, next_stage());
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
