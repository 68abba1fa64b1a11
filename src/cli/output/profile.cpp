#include "output/profile.hpp"

#include <fmt/ranges.h>

namespace cnn::cli {
namespace {

double gigaflops_of(const StepInfo& step, std::size_t images) {
  const double flops = step.flops_per_image * static_cast<double>(images);
  return step.seconds > 0 ? flops / step.seconds / 1e9 : 0;
}

}  // namespace

Table profile_table(const Json& profile) {
  std::vector<Row> rows{{"Step", "Algorithm", "Output", "ms", "Share", "GFLOP/s", "Settings"}};
  const auto rate = [](double gigaflops) {
    return gigaflops > 0 ? fmt::format("{:.1f}", gigaflops) : "";
  };
  double total_seconds = 0;
  double total_work = 0;
  for (const Json& step : profile) {
    const double seconds = step.at("seconds");
    const double gigaflops = step.at("gflops");
    rows.push_back({step.at("name"), step.at("algorithm"),
                    fmt::format("{}", fmt::join(step.at("output").get<std::vector<int>>(), "x")),
                    fmt::format("{:.3f}", 1e3 * seconds), percent(step.at("share").get<double>()),
                    rate(gigaflops), step.at("settings")});
    total_seconds += seconds;
    total_work += gigaflops * seconds;
  }
  rows.push_back({"total", "", "", fmt::format("{:.3f}", 1e3 * total_seconds),
                  percent(total_seconds > 0 ? 1 : 0), rate(total_work / total_seconds), ""});
  return {"<<>>>><", rows};
}

Json profile_json(std::span<const StepInfo> steps, std::size_t images) {
  double total = 0;
  for (const StepInfo& step : steps) total += step.seconds;
  Json list = Json::array();
  for (const StepInfo& step : steps) {
    list.push_back({{"name", step.name},
                    {"algorithm", step.algorithm},
                    {"settings", step.settings},
                    {"output", {step.output.channels, step.output.height, step.output.width}},
                    {"seconds", step.seconds},
                    {"share", total > 0 ? step.seconds / total : 0},
                    {"gflops", gigaflops_of(step, images)}});
  }
  return list;
}

}  // namespace cnn::cli
