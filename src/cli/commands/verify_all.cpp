#include <fmt/ranges.h>

#include <algorithm>

#include "cnn/verify_device.hpp"
#include "cnn/version.hpp"
#include "commands/devices.hpp"
#include "commands/verify_all.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

std::string_view outcome_of(const PathCheck& path) {
  if (!path.check) return "not built";
  return path.check->passed() ? "ok" : "FAILED";
}

Json paths_json(std::span<const PathCheck> paths) {
  Json list = Json::array();
  for (const PathCheck& path : paths) {
    Json object{{"layer", path.layer},
                {"precision", to_string(path.precision)},
                {"algorithm", path.algorithm},
                {"instructions", path.instructions},
                {"built", path.check.has_value()}};
    if (path.check) {
      object.update({{"error", path.check->error},
                     {"tolerance", path.check->tolerance},
                     {"passed", path.check->passed()},
                     {"ms", 1e3 * path.seconds}});
    }
    list.push_back(std::move(object));
  }
  return list;
}

void print_paths(std::span<const PathCheck> paths) {
  std::vector<Row> rows{{"Layer", "Type", "Algorithm", "Instructions", "Error", "Tolerance", "ms"}};
  for (const PathCheck& path : paths) {
    Row& row = rows.emplace_back(Row{path.layer, std::string(to_string(path.precision)),
                                     path.algorithm, path.instructions, "-", "-", "-"});
    if (path.check) {
      row[4] = fmt::format("{:.1e}", path.check->error);
      row[5] = fmt::format("{:.1e}", path.check->tolerance);
      row[6] = fmt::format("{:.3f}", 1e3 * path.seconds);
    }
    row.emplace_back(outcome_of(path));
  }
  print_paragraph({"<<<<>>><", rows});
}

}  // namespace

ExitStatus verify_all(const Options& options) {
  const DeviceInfo device = find_device(options.session.device);
  const std::vector<PathCheck> paths =
      verify_device({options.session.device, options.session.algorithm, progress_bar()});
  const auto count = [&](std::string_view outcome) {
    return std::ranges::count(paths, outcome, outcome_of);
  };
  const bool passed = count("FAILED") == 0 && count("ok") > 0;
  if (options.json) {
    print_json({{"version", version()},
                {"device", device_json(device)},
                {"passed", passed},
                {"paths", paths_json(paths)}});
  } else {
    fmt::print("cnn_cifar {} on {}\n", version(), device.name);
    print_device(device);
    fmt::print("\n");
    print_paths(paths);
    fmt::print("{} paths match the float64 reference, {} do not, and {} did not build\n",
               count("ok"), count("FAILED"), count("not built"));
  }
  return passed ? ExitStatus::success : ExitStatus::check_failed;
}

}  // namespace cnn::cli
