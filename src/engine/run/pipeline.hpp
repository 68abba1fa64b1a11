#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "cnn/images.hpp"
#include "device/pinned_memory.hpp"
#include "engine/run/classifier.hpp"
#include "engine/run/job.hpp"

namespace cnn {

/// Feeds batches to a classifier. While the device computes one, the next is uploaded on a second
/// queue and the host reads the one after.
class Pipeline {
 public:
  explicit Pipeline(Classifier& classifier);

  /// Takes batches from `job`, as its worker number `worker`, until it offers no more.
  void run(Job& job, int worker = 0);

  /// As Session::time_resident().
  std::vector<double> time_resident(const ImageSource& source, int batches, int samples);

  /// For each stage of the classifier, its device time in the last run, if profiling.
  [[nodiscard]] const std::vector<double>& stage_seconds() const { return stage_seconds_; }
  [[nodiscard]] std::size_t device_bytes() const;

 private:
  /// What one batch in flight needs.
  struct Slot {
    Slot(const Context& context, std::size_t pixel_bytes, std::size_t result_bytes);

    /// Waits for the batch's results. Throws if any of its commands failed.
    void await() const;

    PinnedMemory staged_pixels;
    cl::Buffer pixels;
    PinnedMemory results;
    Batch batch;
    double submitted_at = 0;  ///< In the job's time.
    cl::Event uploaded;
    Network::Events launches;
    cl::Event downloaded;
  };

  void upload(Slot& slot, Job& job);
  void compute(Slot& slot, PixelType type);
  void retire(Slot& slot, Job& job, int worker);
  void record_times(const Slot& slot, Job& job);
  /// No transfer may outlive the job, however it ends.
  void drain() noexcept;

  Classifier& classifier_;
  Network& network_;
  cl::CommandQueue upload_queue_;
  Workers readers_{16};  ///< More would only queue for the memory bus, unless they decode.
  std::deque<Slot> slots_;
  std::vector<double> stage_seconds_;
};

}  // namespace cnn
