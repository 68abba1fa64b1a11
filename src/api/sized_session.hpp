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

/// A model at one input size, on a device.
class SizedSession {
 public:
  /// It is ready for the usual call of each use.
  SizedSession(Context& context, Model sized, const SessionOptions& options, Use wanted);

  /// Whether it has the outputs for that purpose, for which it may not have been made.
  [[nodiscard]] bool serves(Purpose purpose) const;
  [[nodiscard]] Signature signature_for(PixelType type, Layout layout = planar) const;
  [[nodiscard]] const Network& network() const { return router.network(); }
  /// Of the latest call's route, without times.
  [[nodiscard]] std::vector<StepInfo> steps();

  Model model;
  Use use;
  Use seen;  ///< What calls have asked of it.
  Router router;
  Signature latest;
};

}  // namespace cnn
