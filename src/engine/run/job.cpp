#include "engine/run/job.hpp"

#include <algorithm>
#include <bit>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"

namespace cnn {
namespace {

std::span<const float> as_floats(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)};
}

}  // namespace

Job::Job(const ImageSource& source, const ModelData& model, const Progress& progress, bool traced,
         const std::vector<double>& rates)
    : source_(source, model),
      model_(model),
      progress_(progress),
      traced_(traced),
      dispatcher_(source.size(), rates) {
  results_.classes = model.class_names.size();
  results_.predictions.resize(source.size());
  results_.logits.resize(source.size() * results_.classes);
  results_.images_by_device.resize(rates.size());
  stopwatch_ = {};
}

Batch Job::claim(int worker, int most) {
  const std::scoped_lock lock(mutex_);
  return abandoned_ ? Batch{} : dispatcher_.claim(worker, most);
}

void Job::abandon() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
}

void Job::read(Batch batch, std::span<std::byte> pixels, Workers& readers) {
  constexpr std::size_t bytes_worth_a_thread = 1 << 20;
  const std::size_t image_bytes = source_.bytes_per_image();
  const std::size_t part_images = divide_up(bytes_worth_a_thread, image_bytes);
  readers.run(divide_up<std::size_t>(batch.images, part_images), [&](std::size_t part) {
    const std::size_t skipped = part * part_images;
    const std::size_t images = std::min(part_images, batch.images - skipped);
    const auto target = pixels.subspan(skipped * image_bytes, images * image_bytes);
    source_.read(batch.first + skipped, target);
    if (source_.pixel_type() != PixelType::float32) return;
    const Range range =
        checked_range(as_floats(target), model_.image_shape(), batch.first + skipped);
    const std::scoped_lock lock(mutex_);
    seen_ = joined(seen_, range);
  });
}

void Job::deliver(int worker, Batch batch, ResultWords layout, std::span<const std::byte> words) {
  for (int index = 0; index < batch.images; ++index) {
    const std::size_t image = batch.first + index;
    const auto record = as_floats(words).subspan(layout.record_of(index), 2 + layout.classes);
    const int label = std::bit_cast<int>(record[0]);
    if (label < 0) fail("the logits of image {} are not finite: a layer overflowed", image);
    results_.predictions[image] = {label, record[1]};
    std::ranges::copy(record.subspan(2), &results_.logits[image * layout.classes]);
  }
  const std::scoped_lock lock(mutex_);
  dispatcher_.complete(worker, batch.images, seconds());
  results_.images_by_device[worker] += batch.images;
  delivered_ += batch.images;
  if (progress_) progress_("Classifying", delivered_, source_.size());
}

void Job::trace(TimelineEvent event) {
  const std::scoped_lock lock(mutex_);
  if (traced_) results_.timeline.push_back(std::move(event));
}

Results Job::finish() {
  results_.seconds = seconds();
  check_float_range(seen_, model_.normalisation);
  const std::vector<GraphOutput>& outputs = model_.graph.outputs;
  const auto mixed = std::ranges::find_if_not(outputs, &std::string::empty, &GraphOutput::obstacle);
  if (mixed != outputs.end() && source_.size() > 1)
    results_.warnings.push_back("the model is given each image alone: " + mixed->obstacle);
  return std::move(results_);
}

}  // namespace cnn
