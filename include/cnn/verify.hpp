#pragma once

#include <string>
#include <vector>

#include "cnn/images.hpp"
#include "cnn/model.hpp"
#include "cnn/session.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// How one step on the device compares with the float64 reference, given the same input.
struct StepCheck {
  std::string name;
  std::string algorithm;
  double error = 0;  ///< The largest difference, over the largest reference value. May be NaN.
  double tolerance = 0;

  [[nodiscard]] bool passed() const { return error <= tolerance; }
};

/// Checks every step of the plan that a Session with these options would run, on `images`, which
/// must fit one batch. The reference is slow: a few images are enough.
std::vector<StepCheck> verify(const Model& model, const ImageSource& images,
                              const SessionOptions& options = {});

}  // namespace cnn
#pragma GCC visibility pop
