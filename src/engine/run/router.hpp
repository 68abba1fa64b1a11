#pragma once

#include <list>
#include <map>
#include <vector>

#include "engine/plan/edge.hpp"
#include "engine/run/network.hpp"

namespace cnn {

/// An edge made ready on a device.
struct LoadedEdge {
  Holding holding;
  Plan plan;
  Recipe recipe;
  LoadedStep step;
};

/// The steps of one kind of call: its entries, all of the network that its outputs depend on, and
/// its exits or head.
class Route final : public DeviceWork {
 public:
  /// A step, with what describes it.
  struct Stage {
    const Plan* plan;
    const Step* step;
    const Recipe* recipe;
    LoadedEdge* edge = nullptr;
    std::size_t index = 0;  ///< Of an edge among the inputs or the outputs; else in the network.
  };

  /// Takes an edge for each holding that needs one, and else null.
  Route(Network& network, const Signature& signature, const std::vector<LoadedEdge*>& edges);

  void enqueue(std::span<const cl::Buffer> inputs, std::span<const cl::Buffer> outputs, int images,
               StepEvents* events) const override;
  [[nodiscard]] cl::Buffer overflow_flag() const override;
  [[noreturn]] void fail_for_overflow(int layer, Batch part) const override;
  [[nodiscard]] int launches() const override;

  [[nodiscard]] const std::vector<Stage>& stages() const { return stages_; }
  /// For a stage's inputs and output.
  [[nodiscard]] Bindings bindings_of(const Stage& stage, std::span<const cl::Buffer> inputs,
                                     std::span<const cl::Buffer> outputs) const;
  void enqueue(const Stage& stage, std::span<const cl::Buffer> inputs,
               std::span<const cl::Buffer> outputs, int images,
               std::vector<cl::Event>* events = nullptr) const;

 private:
  Network* network_;
  std::vector<Stage> stages_;
  /// The tensors that lie in the call's own buffers, each with its place among those.
  std::map<int, std::size_t> callers_inputs_;
  std::map<int, std::size_t> callers_outputs_;
};

/// A network, with the edges that its calls have needed so far. It holds the weights once, however
/// many kinds of call it serves.
class Router {
 public:
  explicit Router(Network network) : network_(std::move(network)) {}

  [[nodiscard]] bool is_ready_for(const Signature& signature) const;
  /// Builds and tries the edges that it lacks. No call may be running.
  void prepare_for(const Signature& signature);
  /// For a signature that it is ready for.
  [[nodiscard]] Route route(const Signature& signature);

  [[nodiscard]] const Network& network() const { return network_; }

 private:
  std::list<LoadedEdge> load(const Signature& holdings);

  Network network_;
  std::list<LoadedEdge> edges_;
};

}  // namespace cnn
