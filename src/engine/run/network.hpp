#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "cnn/progress.hpp"
#include "device/context.hpp"
#include "engine/plan/repertoire.hpp"
#include "engine/run/call.hpp"
#include "engine/run/loaded_step.hpp"
#include "engine/run/workspace.hpp"

namespace cnn {

/// All that a model has on a device whatever its size: kernels, packed weights and working memory.
struct Program {
  explicit Program(Context& device) : context(&device), constants(device), workspace(device) {}

  Context* context;
  Repertoire repertoire;
  ConstantStore constants;
  Workspace workspace;
  /// Those of its first plan. The weights in `constants` last as long as their graph.
  std::optional<Planner> first;
};

/// A graph loaded on a device: from the tensors of its inputs to those of its outputs. It builds
/// and uploads only what its program lacks, and no other network of that program may be running
/// then.
class Network {
 public:
  struct Loading {
    Progress progress;
    std::vector<Graph> samples;  ///< The same model at other sizes, as for a Repertoire.
    bool samples_lead = false;
    bool warms_up = true;  ///< It runs once, since some drivers make machine code only then.
  };

  Network(std::shared_ptr<Program> program, const Graph& graph, const PlanOptions& options,
          const Loading& loading);
  /// With a program of its own.
  Network(Context& context, const Graph& graph, const PlanOptions& options,
          const Progress& progress = {})
      : Network(std::make_shared<Program>(context), graph, options, {progress}) {}

  /// For a plan whose ports are the caller's.
  void bind_ports(std::span<const cl::Buffer> inputs, std::span<const cl::Buffer> outputs);

  /// Enqueues every step. With `events`, adds a list for each.
  void enqueue(int images, StepEvents* events = nullptr);
  /// It is bound to the present buffers.
  LoadedStep& step(std::size_t index);
  void clear_overflow() const;

  [[nodiscard]] Bindings bindings_of(std::size_t step) const;
  [[nodiscard]] Context& context() const { return *program_->context; }
  [[nodiscard]] Program& program() const { return *program_; }
  [[nodiscard]] const Planner& planner() const { return planner_; }
  [[nodiscard]] const FusedGraph& fused() const { return planner_.fused(); }
  [[nodiscard]] const Blueprint& blueprint() const { return blueprint_; }
  [[nodiscard]] const Plan& plan() const { return blueprint_.plan; }
  [[nodiscard]] const cl::Buffer& buffer_of(int tensor) const;
  [[nodiscard]] const cl::Buffer& overflow_flag() const {
    return program_->workspace.overflow_flag();
  }
  /// What it needs of the workspace.
  [[nodiscard]] const std::vector<std::size_t>& buffer_sizes() const { return sizes_; }
  /// Of the constants that are not its program's.
  [[nodiscard]] std::size_t own_bytes() const;

 private:
  void rank_buffers();
  void load(const Loading& loading);
  void load_sample(const Blueprint& sample);

  std::shared_ptr<Program> program_;
  Planner planner_;
  Blueprint blueprint_;
  std::vector<std::size_t> sizes_;
  std::vector<std::size_t>
      ranks_;  ///< In the workspace, of the plan's buffers and then its scratch.
  std::map<int, cl::Buffer> callers_buffers_;
  std::vector<LoadedStep> steps_;
  std::size_t bound_edition_ = 0;
};

}  // namespace cnn
