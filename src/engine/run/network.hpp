#pragma once

#include <functional>
#include <span>
#include <vector>

#include "cnn/images.hpp"
#include "cnn/session.hpp"
#include "device/context.hpp"
#include "engine/plan/planner.hpp"
#include "engine/run/loaded_step.hpp"
#include "graph/fuse.hpp"
#include "ops/layers/softmax.hpp"

namespace cnn {

/// A model loaded on a device. Its stages are the images' entry, the plan's steps, and softmax.
class Network {
 public:
  /// For each stage, the events of its launches.
  using Events = std::vector<std::vector<cl::Event>>;

  /// Short steps share a launch, unless the options ask for each one's time.
  Network(const Graph& graph, const SessionOptions& options);

  /// Enqueues every stage for planar `images`. The outcome is in results().
  void enqueue(const cl::Buffer& pixels, PixelType type, int images, Events* events = nullptr);
  void clear_overflow();

  using Visitor = std::function<void(const Step&)>;
  /// Runs at most a batch, calling `before` and `after` around each step. Only if profiling.
  void step_through(const ImageSource& source, std::size_t first, int images, const Visitor& before,
                    const Visitor& after);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const FusedGraph& fused() const { return fused_; }
  [[nodiscard]] const Blueprint& blueprint() const { return blueprint_; }
  [[nodiscard]] const Plan& plan() const { return blueprint_.plan; }
  [[nodiscard]] const cl::Buffer& buffer_of(int tensor) const;
  [[nodiscard]] const cl::Buffer& results() const { return results_; }
  [[nodiscard]] ResultWords result_words() const { return {plan().tensors.back().shape.size()}; }
  /// One for each stage, without times.
  [[nodiscard]] std::vector<StepInfo> describe_stages() const;

  /// Throws an InputError unless the images have the model's shape.
  void require_shape_of(const ImageSource& source) const;

 private:
  struct Stage {
    Recipe recipe;
    Bindings bindings;
  };

  void allocate_buffers();
  [[nodiscard]] Stage stage_of(std::span<const Step> steps) const;
  [[nodiscard]] std::vector<Stage> make_stages() const;
  void load(const std::vector<Stage>& stages, const Progress& progress);
  LoadedStep& entry_from(const cl::Buffer& pixels, PixelType type);

  Context context_;
  FusedGraph fused_;
  Blueprint blueprint_;
  std::vector<cl::Buffer> buffers_;
  std::vector<cl::Buffer> scratch_;
  cl::Buffer overflow_flag_;
  cl::Buffer results_;
  std::vector<LoadedStep> entries_;  ///< For each PixelType.
  std::vector<LoadedStep> steps_;    ///< The plan's, then softmax.
};

}  // namespace cnn
