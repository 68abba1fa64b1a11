#include "cnn/benchmark.hpp"

#include <algorithm>
#include <cmath>

#include "cnn/dataset.hpp"
#include "cnn/metrics.hpp"
#include "core/fail.hpp"
#include "core/stopwatch.hpp"
#include "graph/limits.hpp"
#include "graph/model_data.hpp"

namespace cnn {
namespace {

constexpr std::size_t gpu_job_images = 10'000;
constexpr std::size_t cpu_job_batches = 4;

/// A throughput sample lasts about so long: enough to hide launches and let clocks settle.
constexpr double sample_seconds = 0.2;
constexpr double most_batches_per_sample = 10'000;

/// `count` images in host memory: those of `source`, over and over.
class HostImages final : public ImageSource {
 public:
  HostImages(const ImageSource& source, std::size_t count)
      : shape_(source.shape()),
        type_(source.pixel_type()),
        bytes_(count * source.bytes_per_image()) {
    const std::size_t period = source.size() * source.bytes_per_image();
    source.read(0, std::span(bytes_).first(std::min(period, bytes_.size())));
    for (std::size_t at = period; at < bytes_.size(); ++at) bytes_[at] = bytes_[at - period];
  }

  [[nodiscard]] std::size_t size() const override { return bytes_.size() / bytes_per_image(); }
  [[nodiscard]] Shape shape() const override { return shape_; }
  [[nodiscard]] PixelType pixel_type() const override { return type_; }

  void read(std::size_t first, std::span<std::byte> pixels) const override {
    std::copy_n(bytes_.data() + first * bytes_per_image(), pixels.size(), pixels.data());
  }

 private:
  Shape shape_;
  PixelType type_;
  std::vector<std::byte> bytes_;
};

Timing summarise(std::vector<double> samples) {
  std::ranges::sort(samples);
  const double median = (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
  return {median, samples.front(), samples.back()};
}

/// Runs batches for a sample's length, and returns how many that takes.
int warm_up(Session& session, const auto& batch) {
  const double estimate = session.time_resident(batch, 1, 2).back();
  const auto batches = static_cast<int>(
      std::clamp(std::ceil(sample_seconds / estimate), 2.0, most_batches_per_sample));
  session.time_resident(batch, batches, 1);
  return batches;
}

void do_job(Session& session, const ImageSource& job) { session.classify(job); }
void do_job(Session& session, const NamedTensors& job) { session.run(job); }

Timing time_whole_job(Session& session, const auto& job, int repeats) {
  do_job(session, job);
  std::vector<double> samples(repeats);
  for (double& sample : samples) {
    const Stopwatch stopwatch;
    do_job(session, job);
    sample = stopwatch.seconds();
  }
  return summarise(samples);
}

/// Times do not depend on what the pixels mean.
Model taking_any_pixels(const Model& model) {
  return (model.normalisation_is_assumed() ? model.with_preprocessing_from("unit") : model)
      .with_floats(Floats::prepared);
}

/// Then run() refuses a batch.
bool mixes_images(const Model& model) {
  return !std::ranges::all_of(model.data().graph.outputs, &std::string::empty,
                              &GraphOutput::obstacle);
}

}  // namespace

Benchmark run_benchmark(const Model& model, const ImageSource& images,
                        const BenchmarkOptions& options) {
  if (options.repeats < 1 || images.size() == 0) fail("a benchmark needs an image and a repeat");
  Benchmark result{.job_images = options.job_images};
  const bool on_tensors = options.session.purpose == Purpose::run;
  if (result.job_images == 0 && !on_tensors &&
      find_device(options.session.device).kind == DeviceKind::gpu) {
    result.job_images = gpu_job_images;
  }

  // Events and progress reports cost time, so the measured session has neither once it is set up.
  bool setting_up = true;
  SessionOptions settings = options.session;
  // Left to itself, run() would plan for one image until it has met more.
  settings.expected_images =
      on_tensors && result.job_images == 0 ? limits::batch : result.job_images;
  settings.profile = false;
  settings.progress = [&](auto... report) {
    if (setting_up && options.session.progress) options.session.progress(report...);
  };
  const Stopwatch setup;
  Model sized = model.sized_for(images.shape());
  if (options.labels.empty()) sized = taking_any_pixels(sized);
  auto session = std::make_unique<Session>(sized, settings);
  result.setup_seconds = setup.seconds();
  setting_up = false;

  result.device = session->device();
  result.precision = session->precision();
  result.path = session->path();
  result.batch = session->batch();
  if (result.job_images == 0) result.job_images = (on_tensors ? 1 : cpu_job_batches) * result.batch;
  for (const StepInfo& step : session->steps()) result.flops_per_image += step.flops_per_image;
  if (!options.labels.empty() && !on_tensors) {
    const HostImages labelled(images, options.labels.size());
    const Results results = session->classify(labelled);
    if (options.check_labels) options.check_labels(results);
    result.accuracy = evaluate(results, options.labels).accuracy();
  }

  const auto tensors_for = [&](std::size_t count) {
    NamedTensors tensors;
    tensors[sized.inputs().front().name] = to_tensor(HostImages(images, count), sized);
    return tensors;
  };
  const auto measure = [&](const auto& batch, const auto& job) {
    const int batches = warm_up(*session, batch);
    result.resident = summarise(session->time_resident(batch, batches, options.repeats));
    result.latency = summarise(session->time_resident(batch, 1, options.repeats));
    result.whole_job = time_whole_job(*session, job, options.repeats);
    if (result.batch == 1 || !mixes_images(sized))
      result.from_host = time_whole_job(*session, tensors_for(result.batch), options.repeats);
    if (!options.session.profile) return;
    session.reset();
    settings.profile = true;
    Session profiled(sized, settings);
    warm_up(profiled, batch);
    do_job(profiled, job);
    result.steps = profiled.steps();
  };
  if (on_tensors) {
    measure(tensors_for(result.batch), tensors_for(result.job_images));
  } else {
    measure(HostImages(images, result.batch), HostImages(images, result.job_images));
  }
  return result;
}

}  // namespace cnn
