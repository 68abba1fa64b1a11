#include "output/report.hpp"

#include <algorithm>
#include <numeric>

#include "output/accuracy.hpp"
#include "output/page.hpp"
#include "output/profile.hpp"

namespace cnn::cli {
namespace {

constexpr std::size_t gallery_size = 24;

void add_gallery(Page& page, const Summary& summary, std::span<const std::size_t> images) {
  const Dataset& dataset = summary.dataset;
  std::vector<Card> cards;
  for (const std::size_t image : images.first(std::min(images.size(), gallery_size))) {
    const auto [label, confidence] = summary.results.predictions[image];
    Card& card = cards.emplace_back();
    card.png = encode_png(*dataset.images, image, summary.model);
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

void add_first_predictions(Page& page, const Summary& summary) {
  std::vector<std::size_t> first(std::min(gallery_size, summary.results.predictions.size()));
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
  page.table(profile_table(share.steps, share.images));
}

}  // namespace

void save_report(const std::filesystem::path& path, const Summary& summary) {
  Page page("Classification report");
  page.facts(summary.facts());
  for (const std::string& warning : summary.warnings()) page.note("Warning: " + warning);
  if (summary.metrics) {
    add_accuracy(page, summary, *summary.metrics);
  } else {
    add_first_predictions(page, summary);
  }
  add_times(page, summary.busiest());
  page.save(path);
}

}  // namespace cnn::cli
