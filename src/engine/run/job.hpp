#pragma once

#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "cnn/images.hpp"
#include "cnn/progress.hpp"
#include "cnn/results.hpp"
#include "core/parallel.hpp"
#include "core/stopwatch.hpp"
#include "engine/run/dispatcher.hpp"
#include "engine/run/input_check.hpp"
#include "graph/in_model_order.hpp"
#include "ops/layers/softmax.hpp"

namespace cnn {

/// One call of classify(), as the pipelines that share it see it. Safe from several threads.
class Job {
 public:
  /// Takes each worker's rate in images a second. A lone worker's does not matter.
  Job(const ImageSource& source, const ModelData& model, const Progress& progress, bool traced,
      const std::vector<double>& rates = {1});

  [[nodiscard]] const ImageSource& source() const { return source_; }
  [[nodiscard]] double seconds() const { return stopwatch_.seconds(); }

  /// As Dispatcher::claim().
  Batch claim(int worker, int most);
  /// Makes every later claim empty.
  void abandon();

  /// Reads a batch in parts, and checks float images on the way.
  void read(Batch batch, std::span<std::byte> pixels, Workers& readers);
  /// Takes what softmax wrote for a batch.
  void deliver(int worker, Batch batch, ResultWords layout, std::span<const std::byte> words);
  void trace(TimelineEvent event);

  /// Once all workers are done.
  Results finish();

 private:
  InModelOrder source_;
  const ModelData& model_;
  const Progress& progress_;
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
