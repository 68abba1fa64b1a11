#include "output/detection_report.hpp"

#include <algorithm>

#include "cnn/detection_files.hpp"
#include "output/page.hpp"
#include "output/provenance.hpp"

namespace cnn::cli {
namespace {

constexpr std::size_t most_drawn_pictures = 12;
constexpr int drawn_side = 480;

constexpr decltype(DrawnBox::colour) right_colour{40, 170, 80};
constexpr decltype(DrawnBox::colour) missed_colour{225, 40, 40};
constexpr decltype(DrawnBox::colour) spurious_colour{255, 190, 20};

CurvePlot plot_of(std::string title, const PrecisionCurve& at_50, const PrecisionCurve& at_75) {
  return {std::move(title),
          {{"IoU 0.5", {at_50.begin(), at_50.end()}}, {"IoU 0.75", {at_75.begin(), at_75.end()}}}};
}

void add_curves(Page& page, const BoxLabels& labels, const BoxMetrics& metrics) {
  const auto labelled =
      std::ranges::count_if(metrics.categories, [](auto& own) { return own.boxes > 0; });
  PrecisionCurve mean_50{};
  PrecisionCurve mean_75{};
  std::vector<CurvePlot> plots;
  for (std::size_t place = 0; place < labels.categories.size(); ++place) {
    const CategoryMetrics& own = metrics.categories[place];
    if (!own.ap) continue;
    plots.push_back(plot_of(fmt::format("{}: AP {:.3f}", labels.categories[place].name, *own.ap),
                            own.curve50, own.curve75));
    for (std::size_t step = 0; step < mean_50.size(); ++step) {
      mean_50.at(step) += own.curve50.at(step) / static_cast<double>(labelled);
      mean_75.at(step) += own.curve75.at(step) / static_cast<double>(labelled);
    }
  }
  page.heading("Precision and recall");
  page.plots(std::array{plot_of("The mean of all classes", mean_50, mean_75)}, /*large=*/true);
  page.plots(plots, /*large=*/false);
}

Card card_of(const DetectedPicture& picture, const std::vector<DrawnBox>& boxes, std::string line) {
  return {encode_png(with_boxes(load_picture(picture.file), boxes, drawn_side)),
          picture.file.filename().string(),
          {std::move(line)}};
}

void add_misses(Page& page, const Detections& all, const BoxLabels& labels,
                const BoxMetrics& metrics) {
  std::vector<Card> cards;
  for (const auto& [place, missed, spurious] : metrics.mistakes) {
    const DetectedPicture& picture = all.pictures[place];
    if (!picture.error.empty()) continue;
    if (cards.size() == most_drawn_pictures) break;
    std::vector<DrawnBox> boxes;
    for (const Detection& found : all.shown_in(picture)) boxes.push_back({found.box, right_colour});
    for (const std::size_t found : spurious)
      boxes.emplace_back(drawn(picture.found[found], all)).colour = spurious_colour;
    for (const std::size_t lost : missed) {
      const LabelledBox& box = labels.pictures[place].boxes[lost];
      boxes.push_back({box.box, missed_colour, labels.categories[box.category].name});
    }
    cards.push_back(card_of(picture, boxes,
                            fmt::format("{} missed, {} false", missed.size(), spurious.size())));
  }
  page.heading("Worst misses");
  page.note(fmt::format(
      "{} of the {} pictures have a mistake, at a score above {} and an IoU of 0.5. Red boxes were "
      "missed, yellow ones are false, and green ones are not held against the model.",
      metrics.mistakes.size(), all.pictures.size(), all.shown_score));
  page.gallery(cards, /*large=*/true);
}

void add_first_pictures(Page& page, const Detections& all) {
  std::vector<Card> cards;
  for (const DetectedPicture& picture : all.pictures) {
    if (!picture.error.empty() || cards.size() == most_drawn_pictures) continue;
    const std::vector<DrawnBox> boxes = drawn(picture, all);
    cards.push_back(card_of(picture, boxes, fmt::format("{} boxes", boxes.size())));
  }
  page.heading("First pictures");
  page.note("No box is labelled, so there is no mAP.");
  page.gallery(cards, /*large=*/true);
}

}  // namespace

void save_detection_report(const Options& options, const DetectionSummary& summary) {
  Page page("Detection report");
  page.facts({"<<", provenance_rows(provenance_json(options))});
  page.facts(summary.facts());
  if (summary.metrics) {
    page.table(summary.size_table());
    add_curves(page, summary.dataset.labels.value(), *summary.metrics);
    add_misses(page, summary.detections, summary.dataset.labels.value(), *summary.metrics);
    page.heading("Classes");
    page.table(summary.category_table());
  } else {
    add_first_pictures(page, summary.detections);
  }
  bool any_unread = false;
  for (const DetectedPicture& picture : summary.detections.pictures) {
    if (picture.error.empty()) continue;
    if (!std::exchange(any_unread, true)) page.heading("Unreadable pictures");
    page.note(picture.error);
  }
  page.save(options.report);
}

}  // namespace cnn::cli
