#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cnn/device.hpp"
#include "cnn/images.hpp"
#include "cnn/model.hpp"
#include "cnn/precision.hpp"
#include "cnn/progress.hpp"
#include "cnn/results.hpp"
#include "cnn/tensor.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// What a session is set up for, and what its batch, path and steps describe. The other is set up
/// at its first call.
enum class Purpose { classify, run };

struct SessionOptions {
  std::string device;  ///< As for find_device().
  Precision precision = Precision::fp32;
  int batch = 0;                      ///< Images in a batch; 0 lets the device's kind decide.
  std::size_t expected_images = 0;    ///< If known, keeps that default from outgrowing the job.
  std::string algorithm;              ///< Runs every layer that it can; an error if that is none.
  bool profile = false;               ///< Time every step, for Session::steps().
  bool trace = false;                 ///< Fill Results::timeline.
  std::filesystem::path tuning_file;  ///< Empty for the one in the user's cache folder.
  Progress progress;                  ///< Follows set-up and classify().
  Purpose purpose = Purpose::classify;
  int kept_sizes = 4;  ///< For a model with open sizes: the plans kept, of the latest sizes.
  /// The user's own 3x3 convolution, as docs/workbench.md describes. It runs every layer that it
  /// can.
  std::filesystem::path kernel_file;
  /// If known, the kernel for the other type is not built until it is needed.
  std::optional<PixelType> expected_pixels;
};

/// One step of a session's plan: a layer, several fused ones, a group of those, or a change of
/// layout.
struct StepInfo {
  std::string name;
  std::string algorithm;
  std::string settings;
  Shape output;
  double flops_per_image = 0;  ///< Counted as direct convolution, padding included.
  double seconds = 0;          ///< Device time in the last classify() or run(), if profiling.
};

struct PlanInfo;

/// A model made ready on one device: kernels built, weights uploaded, buffers placed.
/// A model with open sizes is planned at each size that it meets, and batch(), path() and steps()
/// describe the latest.
/// One thread at a time may use a session; separate sessions are independent.
class Session {
 public:
  explicit Session(const Model& model, const SessionOptions& options = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// Takes each of Model::inputs(), for any number of images, and gives each of Model::outputs().
  /// Nothing is normalised, and no softmax is added or left out. Several images are refused if
  /// the model lets them affect one another.
  NamedTensors run(const NamedTensors& inputs);

  /// Reading, upload and compute of successive batches overlap.
  Results classify(const ImageSource& images);
  /// Whole images, [image][channel][y][x], which the model's normalisation is applied to.
  Results classify(std::span<const std::uint8_t> pixels);
  /// Whole images, [image][channel][y][x], already normalised.
  Results classify(std::span<const float> pixels);

  /// Uploads the first batch of `images`, then runs it `batches` times back to back for each of
  /// `samples` samples. Returns each sample's wall time per batch, in seconds, without transfers.
  std::vector<double> time_resident(const ImageSource& images, int batches, int samples);
  /// The same for the steps of run().
  std::vector<double> time_resident(const NamedTensors& inputs, int batches, int samples);

  /// The model, with any open sizes fixed as in the latest call.
  [[nodiscard]] Model sized_model() const;
  [[nodiscard]] const DeviceInfo& device() const;
  [[nodiscard]] Precision precision() const;
  [[nodiscard]] int batch() const;
  /// The instructions that the plan multiplies with, such as "wgmma" or "portable OpenCL C".
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::size_t device_bytes() const;
  [[nodiscard]] std::vector<StepInfo> steps() const;
  /// For each of steps(), the bytes of its inputs, output and weights in a whole batch: the least
  /// that it can move.
  [[nodiscard]] std::vector<std::size_t> step_bytes() const;

 private:
  friend class Team;
  friend PlanInfo describe_plan(const Model& model, const SessionOptions& options);
  struct __attribute__((visibility("hidden"))) State;
  std::unique_ptr<State> state_;
};

}  // namespace cnn
#pragma GCC visibility pop
