#include <limits>

#include "cnn/benchmark.hpp"
#include "commands.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "profile.hpp"
#include "terminal.hpp"

namespace cnn::cli {
namespace {

constexpr const char* legend = R"(
Each figure is the median of {} samples, with (slowest - fastest) / median in brackets.
Resident:   batches back to back, their input already on the device.
Latency:    one such batch alone.
Whole job:  from {} images in host memory to predictions on the host.
)";

std::shared_ptr<const ImageSource> images_to_time(Options options, const Model& model) {
  if (options.dataset.images.empty()) {
    return random_images(model.input_shape(), std::numeric_limits<int>::max());
  }
  options.dataset.count = 0;  // It sizes the job, which repeats the images if they are too few.
  return load_dataset(options, model).images;
}

std::string with_spread(double value, int decimals, const Timing& timing) {
  return fmt::format("{:.{}f} ({:.1f}%)", value, decimals, 100 * timing.spread());
}

void print_benchmarks(std::span<const Benchmark> benchmarks, int repeats, PixelType pixels) {
  std::vector<Row> rows{{"Precision", "Batch", "Resident images/s", "Latency ms", "Job images",
                         "Whole job ms", "Job images/s", "Path"}};
  for (const Benchmark& run : benchmarks) {
    rows.push_back({std::string(to_string(run.precision)), std::to_string(run.batch),
                    with_spread(run.resident_images_per_second(), 0, run.resident),
                    with_spread(1e3 * run.latency.median, 3, run.latency),
                    std::to_string(run.job_images),
                    with_spread(1e3 * run.whole_job.median, 2, run.whole_job),
                    fmt::format("{:.0f}", run.job_images_per_second()), run.path});
  }
  fmt::print("Device: {}\n\n", benchmarks.front().device.name);
  print_table(rows, "<>>>>>><");
  fmt::print(legend, repeats, pixels == PixelType::uint8 ? "byte" : "float32");
  for (const Benchmark& run : benchmarks) {
    if (run.steps.empty()) continue;
    fmt::print("\n{}, {} images in batches of {}:\n", to_string(run.precision), run.job_images,
               run.batch);
    print_profile(run.steps, run.job_images);
  }
}

Json benchmark_json(const Benchmark& run) {
  Json object{{"device", run.device.name},
              {"precision", to_string(run.precision)},
              {"path", run.path},
              {"batch", run.batch},
              {"setup_seconds", run.setup_seconds},
              {"images_per_second", run.resident_images_per_second()},
              {"images_per_second_spread", run.resident.spread()},
              {"latency_ms", 1e3 * run.latency.median},
              {"latency_spread", run.latency.spread()},
              {"job_images", run.job_images},
              {"job_ms", 1e3 * run.whole_job.median},
              {"job_spread", run.whole_job.spread()},
              {"job_images_per_second", run.job_images_per_second()}};
  if (!run.steps.empty()) object["profile"] = profile_json(run.steps, run.job_images);
  return object;
}

}  // namespace

ExitStatus run_bench(const Options& options) {
  const Model model = load_model(options);
  const auto images = images_to_time(options, model);
  BenchmarkOptions settings{options.session, options.repeats, options.dataset.count};
  settings.session.progress = progress_bar();

  std::vector<Benchmark> benchmarks;
  for (const Precision precision : options.precisions) {
    for (const int batch : options.batches) {
      settings.session.precision = precision;
      settings.session.batch = batch;
      benchmarks.push_back(run_benchmark(model, *images, settings));
    }
  }

  if (options.json) {
    Json results = Json::array();
    for (const Benchmark& run : benchmarks) results.push_back(benchmark_json(run));
    print_json({{"repeats", options.repeats}, {"results", results}});
  } else {
    print_benchmarks(benchmarks, options.repeats, images->pixel_type());
  }
  return ExitStatus::success;
}

}  // namespace cnn::cli
