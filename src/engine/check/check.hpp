#pragma once

#include <optional>
#include <span>

#include "device/context.hpp"
#include "engine/plan/plan.hpp"
#include "engine/run/loaded_step.hpp"
#include "reference/maps.hpp"

// How `verify`, the tuner, the trials and the tests tell that a step is right.
namespace cnn {

struct Verdict {
  double error = 0;  ///< As relative_error().
  double tolerance = 0;

  [[nodiscard]] bool passed() const { return error <= tolerance; }
};

/// Compares what a step made of `inputs` with what the reference makes of them.
Verdict judge(const Plan& plan, const Step& step, std::span<const Maps> inputs, const Maps& output);

/// Buffers of a step's own, full of `byte`.
Bindings private_bindings(const Context& context, const Plan& plan, const Step& step,
                          const Recipe& recipe, cl_uchar byte);

/// What a step made of seeded noise.
struct Sample {
  std::vector<Maps> inputs;
  Maps output;
  bool sound = true;  ///< No padding channel was left NaN, and every repeat gave the same.
};

/// Runs a step alone on `images` of noise, in buffers that start full of NaN, and `repeats` times
/// more.
Sample run_alone(Context& context, const Plan& plan, const Step& step, const Recipe& recipe,
                 int images, int repeats = 0);
/// Judges such a run, and fails it unless it is sound.
Verdict check_alone(Context& context, const Plan& plan, const Step& step, int images,
                    int repeats = 0);

/// The share of a sample's values that are off by more than `leeway` times the tolerance. Nothing
/// if the reference's own values are all zero, or leave the range that its type holds.
std::optional<double> wrong_share(const Plan& plan, const Step& step, const Sample& sample,
                                  double leeway);

}  // namespace cnn
