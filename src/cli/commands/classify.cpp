#include <fmt/core.h>

#include <chrono>

#include "cnn/answers.hpp"
#include "cnn/bundled.hpp"
#include "cnn/error.hpp"
#include "cnn/result_files.hpp"
#include "cnn/team.hpp"
#include "commands/commands.hpp"
#include "commands/inputs.hpp"
#include "output/report.hpp"
#include "output/summary.hpp"
#include "output/terminal.hpp"
#include "output/trace.hpp"

namespace cnn::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// Prints the first few mismatches, and returns how many there are.
std::size_t compare_with(std::span<const Prediction> answers, const Summary& summary) {
  constexpr std::size_t shown = 10;
  const auto& predictions = summary.results.predictions;
  const std::vector<std::size_t> mismatches = find_mismatches(predictions, answers);
  for (const std::size_t image : std::span(mismatches).first(std::min(shown, mismatches.size()))) {
    fmt::print(stderr, "image {}: expected {} {:f}, found {} {:f}\n", image,
               summary.name_of(answers[image].label), answers[image].confidence,
               summary.name_of(predictions[image].label), predictions[image].confidence);
  }
  return mismatches.size();
}

void run_on_devices(const Options& options, Clock::time_point start, Summary& summary) {
  SessionOptions settings = options.session;
  settings.expected_images = summary.dataset.images->size();
  settings.profile |= !options.report.empty();
  settings.trace = !options.trace.empty();
  settings.progress = progress_bar();
  Team team(calibrated(summary.model, options), settings);
  summary.setup_seconds = std::chrono::duration<double>(Clock::now() - start).count();

  summary.results = team.classify(*summary.dataset.images);
  summary.precision = settings.precision;
  for (const Session& session : team.sessions()) {
    summary.shares.push_back(
        {session.device(), session.path(), session.batch(), session.device_bytes(),
         summary.results.images_by_device.at(summary.shares.size()), session.steps()});
  }
}

void save_outputs(const Options& options, const Summary& summary) {
  if (!options.output.empty()) {
    save_predictions(options.output, summary.results, summary.dataset, summary.model.class_names());
  }
  if (!options.logits.empty()) save_logits(options.logits, summary.results);
  if (!options.report.empty()) save_report(options.report, summary);
  if (!options.trace.empty()) save_trace(options.trace, summary);
}

}  // namespace

ExitStatus run_classify(const Options& options) {
  const auto start = Clock::now();
  const Model model = load_model(options, bundled::sample());
  Summary summary{model, load_dataset(options, model)};
  const Dataset& dataset = summary.dataset;
  if (options.per_class && dataset.labels.empty()) {
    throw InputError("--per-class needs CIFAR-10 batches, class folders or --labels");
  }
  std::vector<Prediction> answers;
  if (!options.expect.empty()) {
    answers = read_answers(options.expect, model.class_names(), dataset.images->size());
  }
  check_outputs(options, dataset);

  run_on_devices(options, start, summary);
  print_warnings(summary.results.warnings);
  if (!dataset.labels.empty()) {
    summary.metrics = evaluate(summary.results, dataset.labels, options.top.value_or(5));
  }
  if (!options.expect.empty()) summary.mismatches = compare_with(answers, summary);
  save_outputs(options, summary);
  if (options.json) {
    print_summary_as_json(summary, options);
  } else {
    print_summary(summary, options);
  }
  return summary.mismatches.value_or(0) == 0 ? ExitStatus::success : ExitStatus::check_failed;
}

}  // namespace cnn::cli
