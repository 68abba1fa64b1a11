#include "cnn/plan.hpp"

#include "cnn/output_file.hpp"
#include "commands/commands.hpp"
#include "commands/inputs.hpp"
#include "output/file_name.hpp"
#include "output/json.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

/// Returns the files, one for each step.
std::vector<std::filesystem::path> save_sources(const PlanInfo& plan, const Options& options) {
  std::vector<std::filesystem::path> files;
  if (options.source_folder.empty()) return files;
  std::filesystem::create_directories(options.source_folder);
  std::vector<PlannedOutput> outputs;
  for (const StepInfo& step : plan.steps) {
    const std::string stem = file_name_for(fmt::format("{:03}_{}", files.size(), step.name));
    outputs.push_back(
        {files.emplace_back(options.source_folder / (stem + ".cl")), OutputKind::kernel_source});
  }
  cnn::check_outputs(outputs, input_files(options, {}), options.force);
  for (std::size_t step = 0; step < files.size(); ++step)
    save_kernel_source(files[step], plan.steps[step].source);
  return files;
}

void print_plan(const PlanInfo& plan) {
  Table table{"><<<>><", {{"", "Step", "Algorithm", "Output", "Buffer", "Launches", "Settings"}}};
  for (const StepInfo& step : plan.steps) {
    table.rows.push_back({std::to_string(table.rows.size() - 1), step.name, step.algorithm,
                          step.tensor, step.buffer < 0 ? "" : std::to_string(step.buffer),
                          std::to_string(step.launches), step.settings});
  }
  print_table(table);
  fmt::print(
      "\nBatches of {} in {} on {}, with {}\n{:.1f} MB of weights and {:.1f} MB of working "
      "memory\n",
      plan.batch, to_string(plan.precision), plan.device.name, plan.path,
      static_cast<double>(plan.weight_bytes) / 1e6, static_cast<double>(plan.working_bytes) / 1e6);
}

Json plan_json(const PlanInfo& plan, std::span<const std::filesystem::path> files) {
  Json steps = Json::array();
  for (const StepInfo& info : plan.steps) {
    Json step{{"name", info.name},
              {"layers", info.layers},
              {"algorithm", info.algorithm},
              {"settings", info.settings},
              {"output", {info.output.channels, info.output.height, info.output.width}},
              {"tensor", info.tensor},
              {"buffer", info.buffer < 0 ? Json() : Json(info.buffer)},
              {"launches", info.launches},
              {"bytes", info.bytes},
              {"flops_per_image", info.flops_per_image}};
    if (!files.empty()) step["source"] = files[steps.size()].string();
    steps.push_back(std::move(step));
  }
  return {{"device", plan.device.name},
          {"precision", to_string(plan.precision)},
          {"batch", plan.batch},
          {"path", plan.path},
          {"weight_bytes", plan.weight_bytes},
          {"working_bytes", plan.working_bytes},
          {"steps", steps}};
}

}  // namespace

ExitStatus run_plan(const Options& options) {
  const Model model = load_model(options);
  const SessionOptions settings = session_for(model, options);
  const PlanInfo plan = describe_plan(calibrated(model, options), settings);
  const std::vector<std::filesystem::path> files = save_sources(plan, options);
  if (options.json) {
    print_json(plan_json(plan, files));
  } else {
    print_plan(plan);
  }
  return ExitStatus::success;
}

}  // namespace cnn::cli
