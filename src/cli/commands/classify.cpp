#include <fmt/ranges.h>

#include <chrono>

#include "cnn/answers.hpp"
#include "cnn/error.hpp"
#include "cnn/result_files.hpp"
#include "cnn/team.hpp"
#include "cnn/workbench.hpp"
#include "commands/commands.hpp"
#include "commands/inputs.hpp"
#include "output/report.hpp"
#include "output/summary.hpp"
#include "output/terminal.hpp"
#include "output/trace.hpp"

namespace cnn::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// What --expect names: an answer file, or logits.
class Expectation {
 public:
  Expectation(const std::filesystem::path& path, const Summary& summary) {
    const auto& names = summary.model.class_names();
    const std::size_t count = summary.dataset.images->size();
    if (holds_logits(path)) {
      logits_ = read_logits(path, names.size(), count);
    } else {
      answers_ = read_answers(path, names, count);
    }
  }

  /// Prints the first few mismatches, and returns how many there are.
  std::size_t compare(const Summary& summary) const {
    return logits_.empty() ? compare_answers(summary) : compare_logits(summary);
  }

 private:
  template <class Mismatch>
  static std::span<const Mismatch> first_few(const std::vector<Mismatch>& mismatches) {
    return std::span(mismatches).first(std::min<std::size_t>(10, mismatches.size()));
  }

  std::size_t compare_answers(const Summary& summary) const {
    const auto& predictions = summary.results.predictions;
    const std::vector<std::size_t> mismatches = find_mismatches(predictions, answers_);
    for (const std::size_t image : first_few(mismatches)) {
      fmt::print(stderr, "image {}: expected {} {:f}, found {} {:f}\n", image,
                 summary.name_of(answers_[image].label), answers_[image].confidence,
                 summary.name_of(predictions[image].label), predictions[image].confidence);
    }
    return mismatches.size();
  }

  std::size_t compare_logits(const Summary& summary) const {
    const Results& results = summary.results;
    const std::vector<LogitMismatch> mismatches = find_logit_mismatches(results, logits_);
    for (const auto& [image, label] : first_few(mismatches)) {
      fmt::print(stderr, "image {}, taken for {}: expected the logit {:f} for {}, found {:f}\n",
                 image, summary.name_of(results.predictions[image].label),
                 logits_[image * results.classes + label], summary.name_of(label),
                 results.logits_of(image)[label]);
    }
    return mismatches.size();
  }

  std::vector<Prediction> answers_;
  std::vector<float> logits_;
};

/// The session knows only the size that its model refuses, and not the picture.
Results classify_naming_misfits(Team& team, const Model& model, const Dataset& dataset) try {
  return team.classify(*dataset.images);
} catch (const InputError&) {
  for (const auto& [images, places] : dataset.images->groups()) {
    for_picture(dataset.files[places.front()],
                [&, shape = images->shape()] { return model.sized_for(shape); });
  }
  throw;
}

void run_on_devices(const Options& options, const Model& open, Clock::time_point start,
                    Summary& summary) {
  SessionOptions settings = options.session;
  const bool sizes_differ = !summary.dataset.images->groups().empty();
  if (sizes_differ) refuse_calibration_of_mixed_sizes(options);
  if (!sizes_differ) settings.expected_images = summary.dataset.images->size();
  settings.expected_pixels = summary.dataset.images->pixel_type();
  settings.profile |= !options.report.empty();
  settings.trace = !options.trace.empty();
  settings.progress = progress_bar();
  summary.model = calibrated(summary.model, options);
  Team team(sizes_differ ? open : summary.model, settings);
  summary.setup_seconds = std::chrono::duration<double>(Clock::now() - start).count();

  summary.results = classify_naming_misfits(team, open, summary.dataset);
  summary.precision = settings.precision;
  for (const Session& session : team.sessions()) {
    summary.shares.push_back(
        {session.device(), session.path(), session.batch(), session.device_bytes(),
         summary.results.images_by_device.at(summary.shares.size()), session.steps()});
  }
}

/// An accuracy from a wrong kernel must not pass for the model's.
bool check_users_kernel(const Options& options, Summary& summary) {
  if (options.session.kernel_file.empty()) return true;
  SessionOptions settings = options.session;
  settings.device = std::to_string(summary.busiest().device.index);
  settings.batch = summary.busiest().batch;
  std::vector<std::string> wrong;
  for (const KernelComparison& layer : compare_kernel(summary.model, settings, /*timed=*/false)) {
    if (!layer.check.passed()) wrong.push_back(layer.layer);
  }
  if (wrong.empty()) return true;
  summary.results.warnings.push_back(
      fmt::format("{} is wrong for {}", settings.kernel_file.string(), fmt::join(wrong, ", ")));
  return false;
}

void save_outputs(const Options& options, const Summary& summary) {
  if (!options.output.empty()) {
    save_predictions(options.output, summary.results, summary.dataset, summary.model.class_names());
  }
  if (!options.logits.empty()) save_logits(options.logits, summary.results);
  if (!options.report.empty()) save_report(options, summary);
  if (!options.trace.empty()) save_trace(options.trace, summary);
}

}  // namespace

ExitStatus run_classify(const Options& options) {
  const auto start = Clock::now();
  check_predictions_name(options.output);
  const Model model = load_open_model(options);
  Summary summary{model};
  Options noting = options;
  noting.dataset.on_labels_matched = [&](const std::string& how) { summary.labels_matched = how; };
  summary.dataset = load_dataset(noting, model);
  const Dataset& dataset = summary.dataset;
  summary.model = model.sized_for(dataset.images->shape());
  if (options.per_class && dataset.labels.empty()) {
    throw InputError("--per-class needs CIFAR batches, class folders or --labels");
  }
  std::optional<Expectation> expectation;
  if (!options.expect.empty()) expectation.emplace(options.expect, summary);
  check_outputs(options, dataset, OutputKind::predictions);

  run_on_devices(options, model, start, summary);
  summary.unread = dataset.images->unread();
  for (const UnreadImage& image : summary.unread) fmt::print(stderr, "skipped: {}\n", image.error);
  const bool kernel_is_right = check_users_kernel(options, summary);
  print_warnings(summary.results.warnings);
  if (!dataset.labels.empty()) {
    dataset.check_labels(summary.results);
    summary.metrics = evaluate(summary.results, dataset.labels, options.top.value_or(5));
  }
  if (expectation) summary.mismatches = expectation->compare(summary);
  save_outputs(options, summary);
  if (options.json) {
    print_summary_as_json(summary, options);
  } else {
    print_summary(summary, options);
  }
  return kernel_is_right && summary.mismatches.value_or(0) == 0 ? ExitStatus::success
                                                                : ExitStatus::check_failed;
}

}  // namespace cnn::cli
