#pragma once

#include <vector>

#include "cnn/session.hpp"
#include "engine/run/router.hpp"

namespace cnn {

/// What a plan is made for.
struct Use {
  bool classifies = false;
  bool runs = false;
  std::size_t images = 0;  ///< The most that its batch need hold; 0 for no limit.
};

/// The model's outputs are the first, and the logits are those too or else the last.
Graph graph_for(const ModelData& model, Use use);

/// A model at one input size and batch, on a device.
class SizedSession {
 public:
  SizedSession(std::shared_ptr<Program> program, Model sized, Use wanted,
               const PlanOptions& options, const Network::Loading& loading);

  void prepare_usual_calls(const SessionOptions& options);
  [[nodiscard]] Signature usual_signature(const SessionOptions& options) const;
  [[nodiscard]] Signature signature_for(PixelType type, Layout layout = planar) const;
  [[nodiscard]] const Network& network() const { return router.network(); }
  /// Of the latest call's route, without times.
  [[nodiscard]] std::vector<StepInfo> steps();

  Model model;
  Use use;
  Router router;
  Signature latest;
  std::size_t last_turn = 0;  ///< Counted over all the sizes of its model.
};

}  // namespace cnn
