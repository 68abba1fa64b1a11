#include "cnn/tune.hpp"

#include <map>

#include "cnn/output_file.hpp"
#include "core/fail.hpp"
#include "core/stopwatch.hpp"
#include "engine/plan/planner.hpp"
#include "engine/tune/tuner.hpp"
#include "engine/tune/tuning_table.hpp"
#include "graph/fuse.hpp"

namespace cnn {
namespace {

/// Makes sure, before the search, that its results can be stored.
std::filesystem::path prepare_tuning_file(const SessionOptions& options) {
  auto path = options.tuning_file.empty() ? default_tuning_file() : options.tuning_file;
  if (path.empty()) fail("there is no cache folder for the results: set HOME or XDG_CACHE_HOME");
  std::error_code left_to_the_output_file;
  std::filesystem::create_directories(path.parent_path(), left_to_the_output_file);
  const OutputFile trial(path);
  return path;
}

/// The file is read anew, so that what other runs stored meanwhile stays.
void store_winner(Tuning& tuning, const Task& task, const Choice& winner) {
  std::optional<TuningTable> table = TuningTable::load(tuning.file);
  if (!table && std::filesystem::is_regular_file(tuning.file)) {
    std::filesystem::path aside = tuning.file;
    while (std::filesystem::exists(aside)) aside += ".unreadable";
    std::filesystem::rename(tuning.file, aside);
    tuning.warnings.push_back(fmt::format("{} could not be read, and is kept as {}",
                                          tuning.file.string(), aside.string()));
  }
  if (!table) table.emplace();
  table->record(task, winner);
  OutputFile file(tuning.file);
  file.write(table->to_json());
  file.commit();
}

LayerRanking describe(const Task& task, const Ranking& ranking) {
  LayerRanking described{task.layer.name, describe_layer(task)};
  for (const auto& [choice, seconds, workspace_bytes] : ranking.choices) {
    described.contenders.push_back({std::string(choice.algorithm->name()),
                                    to_string(choice.settings), seconds, workspace_bytes});
  }
  return described;
}

Tuning tune_graph(Context& context, const Graph& graph, const TuneOptions& options,
                  const Stopwatch& stopwatch) {
  const Progress& progress = options.session.progress;
  Blueprint blueprint = make_blueprint(context, graph, options.session);
  Tuning tuning{.device = context.capabilities().info,
                .batch = blueprint.plan.batch(),
                .file = prepare_tuning_file(options.session),
                .warnings = blueprint.failed_trials};

  std::map<std::string, std::optional<Choice>> winners;
  for (const Task& task : blueprint.tasks) winners[describe_layer(task)];
  for (std::size_t layer = 0; layer < blueprint.tasks.size(); ++layer) {
    const Task& task = blueprint.tasks[layer];
    std::optional<Choice>& winner = winners[describe_layer(task)];
    if (!winner) {
      if (progress) progress("Tuning", tuning.layers.size(), winners.size());
      const auto shapes_left = static_cast<double>(winners.size() - tuning.layers.size());
      const SearchLimits limits{(options.seconds - stopwatch.seconds()) / shapes_left,
                                options.workspace_bytes, find_algorithm(options.session.algorithm)};
      const Ranking ranking =
          rank_choices(context, blueprint.tasks, blueprint.choices, layer, limits);
      winner = ranking.choices.front().choice;
      store_winner(tuning, task, *winner);
      tuning.layers.push_back(describe(task, ranking));
      std::ranges::copy(ranking.warnings, std::back_inserter(tuning.warnings));
    }
    if (winner->algorithm->accepts(task, winner->settings)) blueprint.choices[layer] = *winner;
  }
  if (progress) progress("Tuning", winners.size(), winners.size());
  return tuning;
}

}  // namespace

Tuning tune(const Model& model, const TuneOptions& options) {
  return with_device_errors([&] {
    const Stopwatch stopwatch;
    const Graph graph = fuse(model.graph()).graph;
    Context context(select_device(options.session.device));
    Tuning tuning;
    context.fit_work_groups([&] { tuning = tune_graph(context, graph, options, stopwatch); });
    return tuning;
  });
}

}  // namespace cnn
