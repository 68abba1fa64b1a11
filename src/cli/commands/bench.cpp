#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "advice.hpp"
#include "cnn/benchmark.hpp"
#include "cnn/error.hpp"
#include "cnn/peak.hpp"
#include "cnn/team.hpp"
#include "commands/commands.hpp"
#include "commands/inputs.hpp"
#include "output/comparison.hpp"
#include "output/kernel_table.hpp"
#include "output/profile.hpp"
#include "output/provenance.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

/// The same on every device, so that their accuracies compare, and few enough for a slow one.
constexpr std::size_t usual_accuracy_images = 200;

/// The sample suits the bundled model alone.
bool times_noise(const Options& options) {
  return options.dataset.images.empty() && !(options.weights.empty() && options.model.empty());
}

Dataset images_to_time(Options options, const Model& model) {
  if (times_noise(options)) {
    return {.images = random_images(model.input_shape(), std::numeric_limits<int>::max())};
  }
  // The count also sizes the job, which repeats the images if they are too few.
  DatasetOptions& wanted = options.dataset;
  wanted.spread = true;
  if (wanted.count == 0) wanted.count = usual_accuracy_images;
  wanted.labelled &= !model.class_names().empty() || !wanted.labels.empty();
  return load_dataset(options, model);
}

Json benchmark_json(const Benchmark& run, double peak, std::size_t accuracy_images) {
  Json object{{"device", run.device.name},
              {"platform", run.device.platform},
              {"driver", run.device.driver},
              {"precision", to_string(run.precision)},
              {"path", run.path},
              {"batch", run.batch},
              {"flops_per_image", run.flops_per_image},
              {"setup_seconds", run.setup_seconds},
              {"images_per_second", run.resident_images_per_second()},
              {"images_per_second_spread", run.resident.spread()},
              {"peak_gflops", peak / 1e9},
              {"share_of_peak", run.flops_per_image * run.resident_images_per_second() / peak},
              {"latency_ms", 1e3 * run.latency.median},
              {"latency_spread", run.latency.spread()},
              {"job_images", run.job_images},
              {"job_ms", 1e3 * run.whole_job.median},
              {"job_spread", run.whole_job.spread()},
              {"job_images_per_second", run.job_images_per_second()},
              {"accuracy", or_null(run.accuracy)},
              {"accuracy_images", accuracy_images}};
  object["host_ms"] = run.from_host ? Json(1e3 * run.from_host->median) : Json();
  object["host_spread"] = run.from_host ? Json(run.from_host->spread()) : Json();
  if (!run.steps.empty()) object["profile"] = profile_json(run.steps, run.job_images);
  return object;
}

/// Measures device after device, and goes on past those that fail.
class Bench {
 public:
  explicit Bench(const Options& options)
      : options_(&options), model_(load_model(options)), dataset_(images_to_time(options, model_)) {
    check_outputs(options, dataset_);
    model_ = calibrated(model_, options);
  }

  void measure(const DeviceInfo& device, bool among_several) {
    for (const Precision precision : options_->precisions) {
      if (among_several && std::ranges::count(device.precisions, precision) == 0) {
        note_failure(device, precision, 0, "the device does not offer this precision");
        continue;
      }
      for (const int batch : options_->batches) {
        try {
          measure(device, precision, batch);
        } catch (const Error& error) {
          note_failure(device, precision, batch, with_advice(error).c_str());
          status_ = std::max(status_, status_of(error));
        }
      }
    }
  }

  ExitStatus finish() const {
    if (comparison_.results.empty()) return std::max(status_, ExitStatus::bad_input);
    comparison_.publish(*options_);
    return status_;
  }

 private:
  void measure(const DeviceInfo& device, Precision precision, int batch) {
    BenchmarkOptions settings{session_for(model_, *options_), options_->repeats,
                              options_->dataset.count, dataset_.labels};
    settings.check_labels = [&](const Results& results) { dataset_.check_labels(results); };
    settings.session.device = std::to_string(device.index);
    settings.session.precision = precision;
    settings.session.batch = batch;
    if (!dataset_.labels.empty()) settings.session.purpose = Purpose::classify;
    const Benchmark run = run_benchmark(model_, *dataset_.images, settings);
    if (!peaks_.contains(device.index)) peaks_.emplace(device.index, measure_peak(device));
    const double peak = peaks_.at(device.index);
    Json result = benchmark_json(run, peak, dataset_.labels.size());
    result.update(times_noise(*options_) ? provenance_json(*options_, "noise")
                                         : provenance_json(*options_));
    if (!settings.session.kernel_file.empty()) {
      settings.session.batch = run.batch;
      const std::vector<KernelComparison> layers = compare_kernel(model_, settings.session);
      result["kernel"] = kernel_json(layers, peak);
      if (!std::ranges::all_of(layers, &StepCheck::passed, &KernelComparison::check))
        status_ = std::max(status_, ExitStatus::check_failed);
    }
    comparison_.results.push_back(std::move(result));
  }

  void note_failure(const DeviceInfo& device, Precision precision, int batch, const char* error) {
    fmt::print(stderr, "cnn_cifar: {}, {}: {}\n", device.name, to_string(precision), error);
    comparison_.failures.push_back({{"device", device.name},
                                    {"precision", to_string(precision)},
                                    {"batch", batch},
                                    {"error", error}});
  }

  const Options* options_;
  Model model_;
  Dataset dataset_;
  std::map<int, double> peaks_;
  Comparison comparison_;
  ExitStatus status_ = ExitStatus::success;
};

}  // namespace

ExitStatus run_bench(const Options& options) {
  Bench bench(options);
  const std::vector<DeviceInfo> devices = find_devices(options.session.device);
  for (const DeviceInfo& device : devices) bench.measure(device, devices.size() > 1);
  return bench.finish();
}

ExitStatus run_compare(const Options& options) {
  Comparison comparison;
  for (const std::filesystem::path& path : options.saved_results) comparison.merge(path);
  check_outputs(options);
  comparison.publish(options);
  return ExitStatus::success;
}

}  // namespace cnn::cli
