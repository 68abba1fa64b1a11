#include "output/kernel_table.hpp"

namespace cnn::cli {

Json kernel_json(std::span<const KernelComparison> layers, double peak) {
  Json list = Json::array();
  for (const KernelComparison& layer : layers) {
    list.push_back({{"layer", layer.layer},
                    {"output", to_string(layer.output)},
                    {"passed", layer.check.passed()},
                    {"error", layer.check.error},
                    {"seconds", layer.seconds},
                    {"share_of_peak", layer.flops / layer.seconds / peak},
                    {"our_algorithm", layer.our_algorithm},
                    {"our_seconds", layer.our_seconds},
                    {"our_share_of_peak", layer.flops / layer.our_seconds / peak}});
  }
  return list;
}

Table kernel_table(const Json& layers) {
  Table table{"<><>>>><>",
              {{"Layer", "Output", "Yours", "ms", "Of peak", "Ours ms", "Of peak", "Algorithm",
                "Yours / ours"}}};
  const auto milliseconds = [](double seconds) { return fmt::format("{:.3f}", 1e3 * seconds); };
  const auto ratio = [](double theirs, double ours) {
    return fmt::format("{:.1f}x", theirs / ours);
  };
  double their_total = 0;
  double our_total = 0;
  for (const Json& layer : layers) {
    const double theirs = layer.at("seconds");
    const double ours = layer.at("our_seconds");
    table.rows.push_back({layer.at("layer"), layer.at("output"),
                          layer.at("passed") ? "right" : "WRONG", milliseconds(theirs),
                          percent(layer.at("share_of_peak").get<double>()), milliseconds(ours),
                          percent(layer.at("our_share_of_peak").get<double>()),
                          layer.at("our_algorithm"), ratio(theirs, ours)});
    their_total += theirs;
    our_total += ours;
  }
  table.rows.push_back({"total", "", "", milliseconds(their_total), "", milliseconds(our_total), "",
                        "", ratio(their_total, our_total)});
  return table;
}

}  // namespace cnn::cli
