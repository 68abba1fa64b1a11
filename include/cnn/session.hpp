#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cnn/detections.hpp"
#include "cnn/device.hpp"
#include "cnn/images.hpp"
#include "cnn/model.hpp"
#include "cnn/precision.hpp"
#include "cnn/progress.hpp"
#include "cnn/results.hpp"
#include "cnn/run_options.hpp"
#include "cnn/tensor.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// What a session is set up for at once. Any other is set up at its first call, as detection always
/// is.
enum class Purpose { classify, run, detect };

struct SessionOptions {
  std::string device;  ///< As for find_device().
  Precision precision = Precision::fp32;
  int batch = 0;                      ///< Images in a batch; 0 lets the device's kind decide.
  std::size_t expected_images = 0;    ///< If known, keeps that default from outgrowing the job.
  std::string algorithm;              ///< Runs every layer that it can; an error if that is none.
  bool profile = false;               ///< Time every step, for Session::steps().
  bool trace = false;                 ///< Fill Results::timeline.
  std::filesystem::path tuning_file;  ///< Empty for the one in the user's cache folder.
  Progress progress;                  ///< Follows set-up and each call, on that call's thread.
  Purpose purpose = Purpose::classify;
  /// The user's own 3x3 convolution, as docs/workbench.md describes. It runs every layer that it
  /// can.
  std::filesystem::path kernel_file;
  /// If known, the kernel for the other type is not built until it is needed.
  std::optional<PixelType> expected_pixels;
};

/// One step of a session's plan: a layer, several fused ones, a group of those, a change of
/// layout, or the way in or out of a caller's tensor.
struct StepInfo {
  std::string name;
  std::string algorithm;
  std::string settings;
  Shape output;
  double flops_per_image = 0;  ///< Counted as direct convolution, padding included.
  double seconds = 0;          ///< Device time in the last classify() or run(), if profiling.
  /// Of its inputs, output and weights in a whole batch: the least that it can move.
  std::size_t bytes = 0;
  std::vector<std::string> layers;  ///< The fused layers that it runs.
  std::string tensor;               ///< Its output, such as "fp16 64x56x56, channels-last".
  int buffer = -1;                  ///< The one that holds it; -1 for what goes to the caller.
  int launches = 0;
  std::string source;  ///< Its OpenCL C, as the driver is given it.
};

struct PlanInfo;

/// A model made ready on one device: kernels built, weights uploaded, buffers placed.
/// After the first call, another batch or size takes no build and no more weights. Unless the
/// options fix the batch, kernels for calls that keep coming are made in the background, and may
/// change the last bits of results. batch(), path() and steps() describe the latest call. Threads
/// may share a session, and calls of run() that wait together are joined into one batch.
class Session {
 public:
  explicit Session(const Model& model, const SessionOptions& options = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  /// Waits for the calls that were submitted. Results outlive it.
  ~Session();

  /// Takes each of Model::inputs(), for any number of images, and gives each of Model::outputs().
  /// Floats are not normalised, and no softmax is added or left out. Bytes for a first input of
  /// floats are normalised, if the model says how. Several images are refused if the model lets
  /// them affect one another. Once it has returned or thrown, it touches no tensor of the caller's.
  NamedTensors run(const NamedTensors& inputs, const RunOptions& options = {});
  /// The same in the background. Values that the tensors only view must stay until it has ended.
  std::future<NamedTensors> submit(NamedTensors inputs, RunOptions options = {});
  /// The shapes and types of what run() gives for these inputs, for those who give it `out`.
  std::vector<TensorInfo> outputs_for(const NamedTensors& inputs);
  /// A tensor in host memory that the device reads and writes without staging. Its values are not
  /// set.
  HostTensor empty(std::vector<int> shape, ValueType type = ValueType::float32);

  /// Reading, upload and compute of successive batches overlap.
  Results classify(const ImageSource& images);
  /// Whole images, [image][channel][y][x], which the model's normalisation is applied to.
  Results classify(std::span<const std::uint8_t> pixels);
  /// Whole images, [image][channel][y][x], already normalised.
  Results classify(std::span<const float> pixels);

  /// Takes picture files and folders of them. The boxes are in each picture's own pixels.
  Detections detect(const std::vector<std::filesystem::path>& pictures,
                    const DetectOptions& options = {});
  /// Takes upright pictures of bytes, each [y][x][channel] and of any size.
  Detections detect(std::span<const HostTensor> pictures, const DetectOptions& options = {});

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

 private:
  friend class Team;
  friend PlanInfo describe_plan(const Model& model, const SessionOptions& options);
  struct [[gnu::visibility("hidden")]] State;

  /// Takes each session's rate in images a second.
  static Results classify_on(std::span<Session> sessions, const ImageSource& images,
                             const std::vector<double>& rates);

  std::unique_ptr<State> state_;
};

}  // namespace cnn
#pragma GCC visibility pop
