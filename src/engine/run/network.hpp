#pragma once

#include <functional>
#include <span>
#include <vector>

#include "cnn/progress.hpp"
#include "device/context.hpp"
#include "engine/plan/planner.hpp"
#include "engine/run/loaded_step.hpp"

namespace cnn {

/// A graph loaded on a device: from the tensors of its inputs to those of its outputs.
class Network {
 public:
  /// For each step, the events of its launches.
  using Events = std::vector<std::vector<cl::Event>>;

  Network(Context& context, const Graph& graph, const PlanOptions& options,
          const Progress& progress = {});

  /// For a plan whose ports are the caller's.
  void bind_ports(std::span<const cl::Buffer> inputs, std::span<const cl::Buffer> outputs);

  /// Enqueues every step. With `events`, adds a list for each.
  void enqueue(int images, Events* events = nullptr);
  using Visitor = std::function<void(const Step&)>;
  /// The same, calling `before` and `after` around each step.
  void step_through(int images, const Visitor& before, const Visitor& after);

  void clear_overflow();
  /// Throws an InputError that names the layer, unless `flag`, as read from overflow_flag(), is
  /// clear.
  void require_no_overflow(cl_int flag, std::size_t first_image, int images) const;

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] const FusedGraph& fused() const { return planner_.fused(); }
  [[nodiscard]] const Blueprint& blueprint() const { return blueprint_; }
  [[nodiscard]] const Plan& plan() const { return blueprint_.plan; }
  [[nodiscard]] const cl::Buffer& buffer_of(int tensor) const;
  [[nodiscard]] const cl::Buffer& overflow_flag() const { return overflow_flag_; }

 private:
  void allocate_buffers();
  void load(const Progress& progress);
  void bind(std::size_t step);

  Context* context_;
  Planner planner_;
  Blueprint blueprint_;
  std::vector<cl::Buffer> buffers_;
  std::vector<cl::Buffer> scratch_;
  cl::Buffer overflow_flag_;
  std::vector<LoadedStep> steps_;
};

}  // namespace cnn
