#pragma once

#include <set>
#include <span>
#include <vector>

#include "engine/plan/planner.hpp"
#include "ops/conv/cpu/routine.hpp"

namespace cnn {

/// A model's choices on one device, and the programs that have been tried there for them.
class Repertoire {
 public:
  /// Other sizes of the model, which are planned only so that later calls find their programs.
  struct Samples {
    std::span<const Planner> planners;
    bool lead = false;  ///< The choices are made for the first of them.
  };

  /// Settles the batch and the contests, and returns the blueprint and then those of the samples
  /// that fit. What fails its trial is withdrawn from the context.
  std::vector<Blueprint> settle(Context& context, const Planner& planner, Samples samples);
  /// Tries the steps whose programs are new, in each blueprint in turn. If all pass, it takes those
  /// programs in and marks those steps.
  bool admit(Context& context, std::span<Blueprint> blueprints);

  [[nodiscard]] const Habits& habits() const { return habits_; }

 private:
  Habits habits_;
  RoutineProgram routines_;
  std::set<ProgramText> sources_;
};

}  // namespace cnn
