#include <fmt/core.h>

#include <chrono>

#include "cnn/answers.hpp"
#include "cnn/result_files.hpp"
#include "commands.hpp"
#include "inputs.hpp"
#include "summary.hpp"
#include "terminal.hpp"

namespace cnn::cli {
namespace {

/// Prints the first few mismatches, and returns how many there are.
std::size_t compare(std::span<const Prediction> predictions, std::span<const Prediction> answers,
                    std::span<const std::string> names) {
  constexpr std::size_t shown = 10;
  const std::vector<std::size_t> mismatches = find_mismatches(predictions, answers);
  for (const std::size_t image : std::span(mismatches).first(std::min(shown, mismatches.size()))) {
    fmt::print(stderr, "image {}: expected {} {:f}, found {} {:f}\n", image,
               names[answers[image].label], answers[image].confidence,
               names[predictions[image].label], predictions[image].confidence);
  }
  return mismatches.size();
}

}  // namespace

ExitStatus run_classify(const Options& options) {
  const auto start = std::chrono::steady_clock::now();
  const Model model = load_model(options);
  const Dataset dataset = load_dataset(options, model);
  const auto& names = model.class_names();
  std::vector<Prediction> answers;
  if (!options.expect.empty())
    answers = read_answers(options.expect, names, dataset.images->size());
  check_outputs(options, dataset);

  SessionOptions settings = options.session;
  settings.expected_images = dataset.images->size();
  settings.progress = progress_bar();
  Session session(model, settings);
  const std::chrono::duration<double> setup = std::chrono::steady_clock::now() - start;

  const Results results = session.classify(*dataset.images);
  print_warnings(results.warnings);
  if (!options.output.empty()) save_predictions(options.output, results, dataset, names);
  if (!options.logits.empty()) save_logits(options.logits, results);

  Summary summary{session, dataset, results, names, setup.count(), settings.profile};
  if (!options.expect.empty()) summary.mismatches = compare(results.predictions, answers, names);
  if (options.json) {
    print_summary_as_json(summary);
  } else {
    print_summary(summary);
  }
  return summary.mismatches.value_or(0) == 0 ? ExitStatus::success : ExitStatus::check_failed;
}

}  // namespace cnn::cli
