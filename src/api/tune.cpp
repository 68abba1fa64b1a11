#include "cnn/tune.hpp"

#include <set>

#include "api/plan_options.hpp"
#include "api/tuning_file.hpp"
#include "core/stopwatch.hpp"
#include "engine/tune/tuner.hpp"

namespace cnn {
namespace {

LayerRanking describe(const Task& task, const Ranking& ranking) {
  LayerRanking described{task.layer.name, describe_layer(task)};
  for (const auto& [choice, seconds, workspace_bytes] : ranking.choices) {
    described.contenders.push_back(
        {std::string(name_of(choice)), to_string(choice.settings), seconds, workspace_bytes});
  }
  return described;
}

/// The first of each shape among the layers, and then among the groups, less those that are `done`.
std::vector<Member> left_to_tune(const Planner& planner, int batch,
                                 std::span<const LayerRanking> done) {
  std::set<std::string> shapes;
  for (const LayerRanking& ranking : done) shapes.insert(ranking.shape);
  std::vector<Member> left;
  for (const auto& list : {planner.layers(batch), planner.groups(batch)}) {
    for (const Member& member : list) {
      if (shapes.insert(describe_layer(member.task)).second) left.push_back(member);
    }
  }
  return left;
}

Tuning tune_graph(Context& context, const Graph& graph, const TuneOptions& options,
                  const Stopwatch& stopwatch) {
  Planner planner(context, graph, plan_options(options.session));
  const Blueprint blueprint = planner.settle();
  Tuning tuning{.device = context.capabilities().info,
                .batch = blueprint.plan.batch(),
                .file = prepare_tuning_file(options.session.tuning_file),
                .warnings = blueprint.failed_trials};
  const auto warn = [&](const auto& warnings) {
    std::ranges::copy(warnings, std::back_inserter(tuning.warnings));
  };
  // A winner may change which groups are offered, so they are listed anew each time.
  for (;;) {
    const std::vector<Member> left = left_to_tune(planner, tuning.batch, tuning.layers);
    const Progress& progress = options.session.progress;
    if (progress) progress("Tuning", tuning.layers.size(), tuning.layers.size() + left.size());
    if (left.empty()) return tuning;

    const Task& task = left.front().task;
    const double seconds =
        (options.seconds - stopwatch.seconds()) / static_cast<double>(left.size());
    const Ranking ranking =
        rank_choices(context, planner, left.front(), {seconds, options.workspace_bytes});
    planner.prefer(task, ranking.choices.front().choice);
    warn(store_winner(tuning.file, task, ranking.choices.front().choice));
    warn(ranking.warnings);
    tuning.layers.push_back(describe(task, ranking));
  }
}

}  // namespace

Tuning tune(const Model& model, const TuneOptions& options) {
  return with_device_errors([&] {
    const Stopwatch stopwatch;
    const Graph graph = graph_to_plan(model.data(), options.session);
    Context context(select_device(options.session.device));
    Tuning tuning;
    context.fit_work_groups([&] { tuning = tune_graph(context, graph, options, stopwatch); });
    return tuning;
  });
}

}  // namespace cnn
