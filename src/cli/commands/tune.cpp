#include "cnn/tune.hpp"

#include <algorithm>

#include "commands/commands.hpp"
#include "commands/inputs.hpp"
#include "output/json.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

constexpr double bytes_per_mebibyte = 1 << 20;

void print_rankings(const Tuning& tuning, std::size_t shown) {
  for (const LayerRanking& layer : tuning.layers) {
    fmt::print("{}: {} ({} timed)\n", layer.name, layer.shape, layer.contenders.size());
    Table table{"><>><", {{"Rank", "Algorithm", "ms", "Workspace MiB", "Settings"}}};
    for (std::size_t rank = 0; rank < std::min(shown, layer.contenders.size()); ++rank) {
      const auto& [algorithm, settings, seconds, workspace_bytes] = layer.contenders[rank];
      table.rows.push_back(
          {std::to_string(rank + 1), algorithm, fmt::format("{:.4f}", 1e3 * seconds),
           fmt::format("{:.1f}", static_cast<double>(workspace_bytes) / bytes_per_mebibyte),
           settings});
    }
    print_table(table);
    fmt::print("\n");
  }
  fmt::print("The winners for batches of {} on {} are stored in {}\n", tuning.batch,
             tuning.device.name, tuning.file.string());
}

Json rankings_json(const Tuning& tuning) {
  Json layers = Json::array();
  for (const LayerRanking& layer : tuning.layers) {
    Json ranking = Json::array();
    for (const auto& [algorithm, settings, seconds, workspace_bytes] : layer.contenders) {
      ranking.push_back({{"algorithm", algorithm},
                         {"settings", settings},
                         {"seconds", seconds},
                         {"workspace_bytes", workspace_bytes}});
    }
    layers.push_back({{"name", layer.name}, {"shape", layer.shape}, {"ranking", ranking}});
  }
  return layers;
}

}  // namespace

ExitStatus run_tune(const Options& options) {
  const Model model = load_model(options);
  check_outputs(options, {}, OutputKind::tuning);
  TuneOptions settings = options.tuning;
  settings.session = session_for(model, options);
  settings.session.tuning_file = options.output;
  const Tuning tuning = tune(calibrated(model, options), settings);

  print_warnings(tuning.warnings);
  if (options.json) {
    print_json({{"device", tuning.device.name},
                {"precision", to_string(options.session.precision)},
                {"batch", tuning.batch},
                {"file", tuning.file.string()},
                {"warnings", tuning.warnings},
                {"layers", rankings_json(tuning)}});
  } else {
    print_rankings(tuning, options.top.value_or(5));
  }
  return ExitStatus::success;
}

}  // namespace cnn::cli
