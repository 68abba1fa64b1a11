#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "device/context.hpp"
#include "engine/plan/contest.hpp"
#include "engine/plan/habits.hpp"
#include "engine/plan/lay_out.hpp"
#include "engine/plan/memory_plan.hpp"
#include "engine/tune/tuning_table.hpp"
#include "graph/fuse.hpp"

namespace cnn {

struct PlanOptions {
  Precision precision = Precision::fp32;
  int batch = 0;                      ///< 0 lets the device's kind decide.
  std::size_t expected_images = 0;    ///< If known, keeps that default from outgrowing the job.
  Choice forced;                      ///< Runs all that it can; at its guess, without settings.
  std::filesystem::path tuning_file;  ///< Empty for the one in the user's cache folder.
  bool open = false;                  ///< The model's sizes change from call to call.

  /// For each input and output, the layout that the caller holds it in. The plan picks the others.
  std::vector<std::optional<Layout>> input_layouts;
  std::vector<std::optional<Layout>> output_layouts;
  bool fp32_outputs = true;
  bool callers_ports = false;  ///< As for plan_memory().

  /// Gives a step and a tensor to every value that an int8 plan would store.
  bool calibrating = false;
  /// If set, it is the forced algorithm, and nothing is fused past a ReLU.
  std::shared_ptr<const Algorithm> users_kernel;
};

/// Throws an InputError that lists the names if there is none of this one. Null if it is empty.
const Algorithm* named_algorithm(const std::string& name);

/// A plan that fits its device, with all that loading it takes.
struct Blueprint {
  Plan plan;
  std::vector<Recipe> recipes;  ///< One for each step.
  MemoryPlan memory;
  std::vector<std::string> failed_trials;
  std::vector<std::size_t> new_steps;  ///< Those with programs that the model had not had before.
  std::vector<Contest> undecided;      ///< Where it took the proven choice for want of a verdict.

  /// The most capable that any step uses.
  [[nodiscard]] Instructions instructions() const;
  /// Those instructions, and the trials that failed.
  [[nodiscard]] std::string path() const;
};

/// Fuses a graph, chooses an algorithm for each layer, lets algorithms claim groups of those, and
/// only then gives the values layouts and buffers. A choice comes from the model's habits, the
/// options, the user's tuning file, a shipped table, a contest or the rule of thumb, in that order.
class Planner {
 public:
  /// Unless it is null, the contests that have no verdict are added to it.
  using Undecided = std::vector<Contest>*;

  Planner(Context& context, const Graph& graph, const PlanOptions& options);

  /// For the same model at another size or batch. It does not read the tuning file again.
  [[nodiscard]] Planner for_graph(const Graph& graph, PlanOptions options) const;

  /// Settles the batch. What fails its trial is withdrawn from the context.
  [[nodiscard]] Blueprint settle() const;

  /// Its steps have not been tried, and those of routines have no source yet.
  [[nodiscard]] Blueprint largest_that_fits(const Habits& habits) const;
  [[nodiscard]] Plan plan(int batch, const Habits& habits = {},
                          Undecided undecided = nullptr) const;
  /// Each fused layer with its own choice.
  [[nodiscard]] std::vector<Member> layers(int batch, const Habits& habits = {},
                                           Undecided undecided = nullptr) const;
  /// The groups that algorithms offer to run, whether or not they do, each with the present choice.
  [[nodiscard]] std::vector<Member> groups(int batch) const;
  /// As if the user's tuning file said so.
  void prefer(const Task& task, const Choice& choice) { tuned_.record(task, choice); }

  [[nodiscard]] const FusedGraph& fused() const { return fused_; }
  [[nodiscard]] const PlanOptions& options() const { return options_; }

 private:
  Planner(Context& context, const Graph& graph, PlanOptions options, TuningTable tuned);

  [[nodiscard]] bool is_forced_on(const Task& task) const;
  [[nodiscard]] bool is_between_planes(const Task& task) const;
  [[nodiscard]] Choice winner_of(Contest contest, Undecided undecided) const;
  [[nodiscard]] Choice choose(const Task& task, Undecided undecided) const;
  [[nodiscard]] Choice choose_for_group(const Task& group, const Algorithm& claimant,
                                        Undecided undecided) const;
  /// The steps' work. Adds every group that was considered to `offered`.
  std::vector<Member> grouped(std::span<const Member> layers, const Habits& habits,
                              std::vector<Member>& offered, Undecided undecided) const;
  [[nodiscard]] Ports ports(int batch) const;
  [[nodiscard]] Blueprint blueprint(int batch, const Habits& habits) const;

  Context* context_;
  PlanOptions options_;
  FusedGraph fused_;
  TuningTable tuned_;
};

}  // namespace cnn
