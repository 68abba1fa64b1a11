#pragma once

#include "engine/run/call.hpp"

namespace cnn {

/// How a call is cut up. The device idles until the first part is there, and the host until the
/// last is back, so those should be short; but every part pays for all the launches again.
class PartSizes {
 public:
  /// With `overlapping`, transfers take nothing from the device's speed.
  PartSizes(const Call& call, bool overlapping);

  /// The most images for the next part.
  int next();

 private:
  int batch_;
  int first_images_;  ///< Those that fill no whole batch go first, in equal parts.
  int first_part_;
};

}  // namespace cnn
