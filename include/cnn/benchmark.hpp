#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cnn/images.hpp"
#include "cnn/model.hpp"
#include "cnn/session.hpp"

#pragma GCC visibility push(default)
namespace cnn {

struct BenchmarkOptions {
  SessionOptions session;
  int repeats = 5;  ///< Samples of each figure, after a warm-up.
  /// Images in the whole job; 0 means 10,000 on a GPU and a few batches elsewhere.
  std::size_t job_images = 0;
  std::vector<int> labels;  ///< Of the first images, over which the accuracy is then found.
  /// Sees the results that the accuracy is found from, and may throw.
  std::function<void(const Results&)> check_labels;
};

/// Repeated measurements of one thing, in seconds.
struct Timing {
  double median = 0;
  double fastest = 0;
  double slowest = 0;

  /// The gap between the extremes, as a fraction of the median.
  [[nodiscard]] double spread() const { return (slowest - fastest) / median; }
};

/// How fast one model runs on one device, at one precision and batch size.
struct Benchmark {
  DeviceInfo device;
  Precision precision = Precision::fp32;
  std::string path;  ///< As Session::path().
  int batch = 0;
  std::size_t job_images = 0;
  double flops_per_image = 0;  ///< Counted as in StepInfo.
  double setup_seconds = 0;
  std::optional<double> accuracy;

  Timing resident;  ///< A batch among many run back to back, its input already on the device.
  Timing latency;   ///< One such batch alone, from its first launch until it is done.
  /// One batch through Session::run(), from float32 tensors in ordinary memory to its outputs.
  std::optional<Timing> from_host;
  Timing whole_job;  ///< All of the job, from images in host memory to predictions on the host.
  std::vector<StepInfo> steps;  ///< Times over one whole job, if the options ask for a profile.

  [[nodiscard]] double resident_images_per_second() const { return batch / resident.median; }
  [[nodiscard]] double job_images_per_second() const {
    return static_cast<double>(job_images) / whole_job.median;
  }
};

/// Copies `images` into host memory first, repeating them if the job needs more. With
/// Purpose::run it times Session::run() on them, by default over a job of one batch, and finds no
/// accuracy.
Benchmark run_benchmark(const Model& model, const ImageSource& images,
                        const BenchmarkOptions& options = {});

/// Byte images of noise, the same on every run.
std::unique_ptr<ImageSource> random_images(const Shape& shape, std::size_t count);

}  // namespace cnn
#pragma GCC visibility pop
