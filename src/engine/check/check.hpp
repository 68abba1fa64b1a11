#pragma once

#include <span>

#include "device/context.hpp"
#include "engine/plan/plan.hpp"
#include "engine/run/loaded_step.hpp"
#include "reference/maps.hpp"

// How `verify`, the tuner, the vendor trials and the tests tell that a step is right.
namespace cnn {

struct Verdict {
  double error = 0;  ///< As relative_error().
  double tolerance = 0;

  [[nodiscard]] bool passed() const { return error <= tolerance; }
};

/// Compares what a step made of `inputs` with what the reference makes of them.
Verdict judge(const Step& step, std::span<const Maps> inputs, const Maps& output);

/// Buffers of a step's own, full of `byte`.
Bindings private_bindings(const Context& context, const Plan& plan, const Step& step,
                          const Recipe& recipe, cl_uchar byte);

/// Runs a step alone on `images` of seeded noise, in buffers that start full of NaN, and judges
/// it. It fails too if a padding channel is left NaN, or if one of `repeats` more runs differs.
Verdict check_alone(Context& context, const Plan& plan, const Step& step, int images,
                    int repeats = 0);

}  // namespace cnn
