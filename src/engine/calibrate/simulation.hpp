#pragma once

#include <functional>
#include <span>
#include <vector>

#include "cnn/images.hpp"
#include "cnn/progress.hpp"
#include "core/parallel.hpp"
#include "engine/plan/planner.hpp"
#include "engine/run/loaded_step.hpp"
#include "graph/model_data.hpp"

namespace cnn {

/// One for each value of a fused graph.
using Ranges = std::vector<Range>;

/// For each output of a graph, its values as [image][y][x][channel].
using OutputValues = std::vector<std::vector<float>>;

/// Runs a graph in fp32, and rounds whichever values and weights int8 would. So every choice of
/// int8 layers is tried with one set of kernels.
class Simulation {
 public:
  /// Places in the source.
  using Sample = std::span<const std::size_t>;

  /// The source must outlive it. `report` is told of each batch.
  Simulation(Context& context, const Graph& graph, const ImageSource& source,
             Normalisation normalisation, Progress report);

  /// With the values that an int8 plan stores.
  [[nodiscard]] const FusedGraph& fused() const { return planner_.fused(); }

  /// The least and the largest number in fp32, as [value][image]. Where one is not finite, the
  /// range is `in_floats`.
  [[nodiscard]] std::vector<Ranges> extremes();

  /// As int8 would, with these ranges. With none, in fp32.
  [[nodiscard]] OutputValues run(Sample sample, const Ranges& ranges = {});

  /// For each value that has a range and each batch of the sample, calls `take` with the outputs
  /// when only that value is in int8.
  using Take =
      std::function<void(ValueId, std::size_t first, std::size_t count, const OutputValues&)>;
  void run_each_alone(Sample sample, const Ranges& ranges, const Take& take);

 private:
  void load();
  /// Calls `work` with the place in the sample of each batch, once that is in the input.
  void for_batches(Sample sample, std::string_view stage,
                   const std::function<void(std::size_t)>& work);
  void feed(Sample batch);
  /// Calls `use` on all cores, with each image of the batch and its part of a tensor.
  void for_images(int tensor, cl_map_flags access,
                  const std::function<void(std::size_t, std::span<float>)>& use);
  void round(int tensor, Range range);
  /// Rounds `value`, which has just been made, and makes all that come after it.
  void go_on_from(ValueId value, const Ranges& ranges);
  void make(ValueId value, const Ranges& ranges);
  void append_outputs(OutputValues& outputs);
  /// The tensors that hold `value` or one before it, and are still to be read.
  [[nodiscard]] std::vector<int> alive_after(ValueId value) const;

  [[nodiscard]] const Plan& plan() const { return blueprint_.plan; }
  [[nodiscard]] const cl::Buffer& buffer_of(int tensor) const;
  [[nodiscard]] std::size_t bytes_of(int tensor) const;

  Context* context_;
  const ImageSource* source_;
  Normalisation normalisation_;
  Progress report_;
  Workers workers_{usable_cores()};
  Planner planner_;
  Blueprint blueprint_;
  std::vector<cl::Buffer> buffers_;
  std::vector<LoadedStep> steps_;  ///< The plan's, and then those with rounded weights.
  std::vector<std::size_t>
      integer_steps_;              ///< For each of the plan's, what int8 runs in its place.
  std::vector<std::size_t> ends_;  ///< For each value, the steps that it takes to make it.
  std::vector<int> tensors_;       ///< For each value, where it is made.
  int images_ = 0;                 ///< In the present batch.
};

}  // namespace cnn
