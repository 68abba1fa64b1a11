#include "output/profile.hpp"

namespace cnn::cli {
namespace {

StepInfo sum_of(std::span<const StepInfo> steps) {
  StepInfo total{.name = "total"};
  for (const StepInfo& step : steps) {
    total.flops_per_image += step.flops_per_image;
    total.seconds += step.seconds;
  }
  return total;
}

double share_of(const StepInfo& step, const StepInfo& total) {
  return total.seconds > 0 ? step.seconds / total.seconds : 0;
}

double gigaflops_of(const StepInfo& step, std::size_t images) {
  const double flops = step.flops_per_image * static_cast<double>(images);
  return step.seconds > 0 ? flops / step.seconds / 1e9 : 0;
}

}  // namespace

Table profile_table(std::span<const StepInfo> steps, std::size_t images) {
  const StepInfo total = sum_of(steps);
  std::vector<Row> rows{{"Step", "Algorithm", "Output", "ms", "Share", "GFLOP/s", "Settings"}};
  const auto add = [&](const StepInfo& step, const std::string& output) {
    rows.push_back(
        {step.name, step.algorithm, output, fmt::format("{:.3f}", 1e3 * step.seconds),
         percent(share_of(step, total)),
         step.flops_per_image > 0 ? fmt::format("{:.1f}", gigaflops_of(step, images)) : "",
         step.settings});
  };
  for (const StepInfo& step : steps) add(step, to_string(step.output));
  add(total, "");
  return {"<<>>>><", rows};
}

Json profile_json(std::span<const StepInfo> steps, std::size_t images) {
  const StepInfo total = sum_of(steps);
  Json list = Json::array();
  for (const StepInfo& step : steps) {
    list.push_back({{"name", step.name},
                    {"algorithm", step.algorithm},
                    {"settings", step.settings},
                    {"output", {step.output.channels, step.output.height, step.output.width}},
                    {"seconds", step.seconds},
                    {"share", share_of(step, total)},
                    {"gflops", gigaflops_of(step, images)}});
  }
  return list;
}

}  // namespace cnn::cli
