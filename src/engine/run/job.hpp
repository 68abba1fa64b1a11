#pragma once

#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "cnn/images.hpp"
#include "cnn/progress.hpp"
#include "cnn/results.hpp"
#include "core/stopwatch.hpp"
#include "engine/run/input_check.hpp"
#include "engine/run/router.hpp"
#include "graph/in_model_order.hpp"

namespace cnn {

/// The entry for such images, and the head on the first output.
Signature classifying_signature(const ModelData& model, PixelType type, Layout layout = planar);
/// The one that the images go to the device in.
Layout layout_of(const ImageSource& images);
/// Throws an InputError unless the images have the model's shape.
void require_shape_of(const ImageSource& images, const ModelData& model);

/// One call of classify(), as the devices that share it see it. Safe from several threads.
class Job {
 public:
  /// Takes each worker's rate in images a second. A lone worker's does not matter.
  Job(const ImageSource& source, const ModelData& model, Progress progress, bool traced,
      const std::vector<double>& rates = {1});

  /// What a worker's runner is to do.
  Call call_for(int worker, const Network& network, const Route& route);
  /// One of the same sizes, for Runner::reserve().
  static Call staged_call(const Route& route, const Plan& plan, std::size_t images, PixelType type);
  /// No worker gets more images.
  void abandon();

  /// Once all workers are done.
  Results finish();

 private:
  /// Checks float images on the way.
  void read(std::size_t first, std::span<std::byte> pixels);
  /// Takes what the head wrote.
  void take_records(std::size_t first, std::span<const std::byte> records);
  void trace(const FinishedPart& part, const Route& route, int device);

  const ImageSource& source_;
  InModelOrder prepared_;  ///< For floats. The entry does all that bytes need.
  const ModelData& model_;
  Progress progress_;
  bool traced_;
  std::mutex mutex_;
  Dispatcher dispatcher_;
  bool abandoned_ = false;
  std::size_t delivered_ = 0;
  Range seen_ = empty_range;
  Results results_;
  Stopwatch stopwatch_;
};

}  // namespace cnn
