#pragma once

#include <span>
#include <vector>

#include "cnn/progress.hpp"
#include "device/context.hpp"
#include "engine/plan/planner.hpp"
#include "engine/run/call.hpp"
#include "engine/run/loaded_step.hpp"

namespace cnn {

/// A graph loaded on a device: from the tensors of its inputs to those of its outputs.
class Network {
 public:
  Network(Context& context, const Graph& graph, const PlanOptions& options,
          const Progress& progress = {});

  /// For a plan whose ports are the caller's.
  void bind_ports(std::span<const cl::Buffer> inputs, std::span<const cl::Buffer> outputs);

  /// Enqueues every step. With `events`, adds a list for each.
  void enqueue(int images, StepEvents* events = nullptr);
  LoadedStep& step(std::size_t index) { return steps_[index]; }
  void clear_overflow();

  [[nodiscard]] Bindings bindings_of(std::size_t step) const;
  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] const FusedGraph& fused() const { return planner_.fused(); }
  [[nodiscard]] const Blueprint& blueprint() const { return blueprint_; }
  [[nodiscard]] const Plan& plan() const { return blueprint_.plan; }
  [[nodiscard]] const cl::Buffer& buffer_of(int tensor) const;
  [[nodiscard]] const cl::Buffer& overflow_flag() const { return overflow_flag_; }

 private:
  void allocate_buffers();
  void load(const Progress& progress);

  Context* context_;
  Planner planner_;
  Blueprint blueprint_;
  std::vector<cl::Buffer> buffers_;
  std::vector<cl::Buffer> scratch_;
  cl::Buffer overflow_flag_;
  std::vector<LoadedStep> steps_;
};

}  // namespace cnn
