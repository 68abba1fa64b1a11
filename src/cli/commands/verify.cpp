#include "cnn/verify.hpp"

#include <algorithm>

#include "cnn/benchmark.hpp"
#include "commands/commands.hpp"
#include "commands/inputs.hpp"
#include "commands/verify_all.hpp"
#include "output/json.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

/// The reference is slow, so unless told otherwise it sees only a couple of images.
std::shared_ptr<const ImageSource> images_to_check(Options options, const Model& model) {
  options.dataset.labelled = false;
  std::size_t& count = options.dataset.count;
  const std::size_t couple = options.session.batch == 1 ? 1 : 2;
  if (options.dataset.images.empty()) {
    return random_images(model.input_shape(), count == 0 ? couple : count);
  }
  if (count == 0) count = std::min(couple, open_dataset(options.dataset, model).images->size());
  return load_dataset(options, model).images;
}

void print_checks(std::span<const StepCheck> checks) {
  std::vector<Row> rows{{"Step", "Algorithm", "Error", "Tolerance"}};
  for (const StepCheck& check : checks) {
    rows.push_back({check.name, check.algorithm, fmt::format("{:.1e}", check.error),
                    fmt::format("{:.1e}", check.tolerance), check.passed() ? "ok" : "FAILED"});
  }
  print_table({"<<>><", rows});
}

Json checks_json(std::span<const StepCheck> checks) {
  Json list = Json::array();
  for (const StepCheck& check : checks) {
    list.push_back({{"name", check.name},
                    {"algorithm", check.algorithm},
                    {"error", check.error},
                    {"tolerance", check.tolerance},
                    {"passed", check.passed()}});
  }
  return list;
}

}  // namespace

ExitStatus run_verify(const Options& options) {
  if (options.all_paths) return verify_all(options);
  const Model model = load_model(options);
  const auto images = images_to_check(options, model);
  const SessionOptions settings = session_for(model, options);
  const std::vector<StepCheck> checks = verify(calibrated(model, options), *images, settings);

  const auto passes = std::ranges::count_if(checks, &StepCheck::passed);
  const bool passed = passes == std::ssize(checks);
  const std::string device = find_device(settings.device).name;
  if (options.json) {
    print_json({{"device", device},
                {"precision", to_string(settings.precision)},
                {"images", images->size()},
                {"passed", passed},
                {"steps", checks_json(checks)}});
  } else {
    print_checks(checks);
    fmt::print("\n{} of {} steps match the float64 reference in {} on {}\n", passes, checks.size(),
               to_string(settings.precision), device);
  }
  return passed ? ExitStatus::success : ExitStatus::check_failed;
}

}  // namespace cnn::cli
