#include "output/report.hpp"

#include <algorithm>
#include <numeric>

#include "cnn/detection_files.hpp"
#include "cnn/peak.hpp"
#include "cnn/picture.hpp"
#include "output/accuracy.hpp"
#include "output/page.hpp"
#include "output/profile.hpp"
#include "output/provenance.hpp"

namespace cnn::cli {
namespace {

constexpr std::size_t gallery_size = 24;

/// A page is passed on, so it must not hold pixels that their picture hides.
std::string thumbnail_of(const Summary& summary, std::size_t image) {
  const Dataset& dataset = summary.dataset;
  if (!dataset.files.empty() && !dataset.files[image].empty()) {
    const Picture picture = load_picture(dataset.files[image]);
    const Shape input = dataset.images->shape();
    if (picture.shape.channels % 2 == 0) {
      return encode_png(
          prepared(on_white(picture), {input.height, input.width}, summary.model.preparation()));
    }
  }
  return encode_png(*dataset.images, image, summary.model);
}

void add_gallery(Page& page, const Summary& summary, std::span<const std::size_t> images) {
  const Dataset& dataset = summary.dataset;
  std::vector<Card> cards;
  for (const std::size_t image : images) {
    const auto [label, confidence] = summary.results.predictions[image];
    if (label == no_class) continue;
    if (cards.size() == gallery_size) break;
    Card& card = cards.emplace_back();
    card.png = thumbnail_of(summary, image);
    card.title = fmt::format("{} {}", summary.name_of(label), percent(confidence));
    if (summary.metrics) card.lines.push_back("labelled " + summary.name_of(dataset.labels[image]));
    card.lines.push_back(summary.name_of_image(image));
  }
  page.gallery(cards);
}

void add_accuracy(Page& page, const Summary& summary, const Metrics& metrics) {
  const ClassNames names = summary.model.class_names();
  page.heading("Classes");
  page.table(class_table(metrics, names));
  if (names.size() <= readable_matrix_classes) {
    page.heading("Confusion matrix");
    page.matrix(confusion_matrix(metrics, names));
  } else {
    page.heading("Commonest confusions");
    page.table(commonest_confusions(metrics, names));
  }
  page.heading("Most confident mistakes");
  page.note(fmt::format("{} of the {} predictions differ from their label.",
                        metrics.mistakes.size(), metrics.images));
  add_gallery(page, summary, metrics.mistakes);
}

void add_unread(Page& page, const std::vector<UnreadImage>& unread) {
  if (unread.empty()) return;
  page.heading("Unreadable pictures");
  for (const UnreadImage& image : unread) page.note(image.error);
}

void add_first_predictions(Page& page, const Summary& summary) {
  std::vector<std::size_t> first(summary.results.predictions.size());
  std::iota(first.begin(), first.end(), 0);
  page.heading("First predictions");
  page.note("The images have no labels, so there is no accuracy.");
  add_gallery(page, summary, first);
}

void add_times(Page& page, const DeviceShare& share) {
  std::vector<ChartBar> bars;
  bars.reserve(share.steps.size());
  for (const StepInfo& step : share.steps) {
    bars.push_back({step.name, step.seconds, fmt::format("{:.3f} ms", 1e3 * step.seconds)});
  }
  page.heading("Time per layer");
  page.note(fmt::format("Device time for {} images on {}.", share.images, share.device.name));
  page.chart(bars);
  page.table(profile_table(profile_json(share.steps, share.images)));
}

void add_roofline(Page& page, const DeviceShare& share) {
  Roofline roofline{measure_peak(share.device), measure_bandwidth(share.device)};
  for (std::size_t index = 0; index < share.steps.size(); ++index) {
    const StepInfo& step = share.steps[index];
    if (step.flops_per_image <= 0 || step.seconds <= 0) continue;
    roofline.points.push_back(
        {step.name, step.flops_per_image * share.batch / static_cast<double>(step.bytes),
         step.flops_per_image * static_cast<double>(share.images) / step.seconds});
  }
  if (roofline.points.empty()) return;
  page.heading("Roofline");
  page.note(
      fmt::format("The roof is this device's measured {:.0f} GB/s and {:.0f} GFLOP/s in fp32. A "
                  "step's bytes are those of its "
                  "inputs, output and weights. Its operations are counted as direct convolution, "
                  "so Winograd, tensor "
                  "cores and narrow types can lie above the roof.",
                  roofline.bandwidth / 1e9, roofline.peak / 1e9));
  page.plot(roofline);
}

}  // namespace

void save_report(const Options& options, const Summary& summary) {
  Page page("Classification report");
  page.facts({"<<", provenance_rows(provenance_json(options))});
  page.facts(summary.facts());
  for (const std::string& warning : summary.warnings()) page.note("Warning: " + warning);
  if (summary.metrics) {
    add_accuracy(page, summary, *summary.metrics);
  } else {
    add_first_predictions(page, summary);
  }
  add_unread(page, summary.dataset.images->unread());
  add_times(page, summary.busiest());
  add_roofline(page, summary.busiest());
  page.save(options.report);
}

}  // namespace cnn::cli
