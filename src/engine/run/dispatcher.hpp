#pragma once

#include <cstddef>
#include <vector>

namespace cnn {

struct Batch {
  std::size_t first = 0;
  int images = 0;
};

/// Deals a job's images out to workers of unequal speed, so that none holds the end up.
class Dispatcher {
 public:
  /// Takes a first estimate of each worker's rate, in images a second.
  Dispatcher(std::size_t images, const std::vector<double>& rates);

  /// The next images for a worker: `most`, or fewer where others would finish those sooner.
  /// None means that it should stop. The worker that started fastest takes whatever is left.
  Batch claim(int worker, int most);
  /// Tells of a batch that was done `seconds` into the job.
  void complete(int worker, int images, double seconds);

 private:
  struct Worker {
    double rate = 0;
    std::size_t claimed = 0;
    std::size_t completed = 0;
  };

  std::size_t images_;
  std::size_t next_ = 0;
  std::vector<Worker> workers_;
  int leader_;
};

}  // namespace cnn
