#include "output/detection_summary.hpp"

#include <algorithm>

#include "output/json.hpp"
#include "output/profile.hpp"
#include "output/provenance.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

constexpr std::size_t few_detected_pictures = 20;

std::string three_places(std::optional<double> figure) {
  return figure ? fmt::format("{:.3f}", *figure) : "-";
}

/// The shortest decimal that is this float, where a double would show its error.
Json as_typed(float number) { return Json::parse(fmt::format("{}", number)); }

std::size_t count_shown(const Detections& all) {
  std::size_t count = 0;
  for (const DetectedPicture& picture : all.pictures) count += all.shown_in(picture).size();
  return count;
}

double pictures_per_second(const Detections& all) {
  return all.seconds > 0 ? static_cast<double>(all.pictures.size()) / all.seconds : 0;
}

Json detector_preparation(const Detector& detector) {
  const Model& model = detector.model();
  const Shape input = model.input_shape();
  std::string fit = model.has_open_sizes()
                        ? "each at a size of its own"
                        : fit_in_words(model.preparation(), {input.height, input.width});
  const std::optional<DetectorHead> head = detector.options().head;
  if (model.preparation().fit == Fit::letterbox &&
      (head == DetectorHead::yolox || head == DetectorHead::yolox_decoded)) {
    fit += ", at the top left";
  }
  return preparation_json(model, fit, /*normalised=*/true);
}

std::string head_in_words(const DetectOptions& options) {
  std::string words =
      fmt::format("{} with {} boxes, scores above {}", to_string(options.head.value()),
                  to_string(options.boxes.value()), options.min_score.value());
  if (options.iou) words += fmt::format(", IoU {}", *options.iou);
  if (options.max_boxes) words += fmt::format(", at most {}", *options.max_boxes);
  return words;
}

void print_boxes(const Detections& all) {
  Table table{"<<>>>>>", {{"Picture", "Class", "Score", "Left", "Top", "Right", "Bottom"}}};
  for (const DetectedPicture& picture : all.pictures) {
    std::string name = (picture.file.parent_path().filename() / picture.file.filename()).string();
    if (all.shown_in(picture).empty())
      table.rows.push_back({name, picture.error.empty() ? "nothing" : "unreadable"});
    for (const auto& [box, label, score] : all.shown_in(picture)) {
      Row& row =
          table.rows.emplace_back(Row{std::exchange(name, ""), all.name_of(label), percent(score)});
      for (const double side : {box.left, box.top, box.right, box.bottom})
        row.push_back(fmt::format("{:.1f}", side));
    }
  }
  print_paragraph(table);
}

Json boxes_json(const Detections& all) {
  Json pictures = Json::array();
  for (const DetectedPicture& picture : all.pictures) {
    if (!picture.error.empty()) continue;
    Json boxes = Json::array();
    for (const auto& [box, label, score] : all.shown_in(picture)) {
      boxes.push_back({{"class", label},
                       {"name", all.name_of(label)},
                       {"score", as_typed(score)},
                       {"xyxy", {box.left, box.top, box.right, box.bottom}}});
    }
    pictures.push_back({{"file", picture.file.string()},
                        {"width", picture.size.width},
                        {"height", picture.size.height},
                        {"boxes", boxes}});
  }
  return pictures;
}

Json categories_json(const BoxLabels& labels, const BoxMetrics& metrics) {
  Json categories = Json::array();
  for (std::size_t place = 0; place < labels.categories.size(); ++place) {
    const BoxCategory& category = labels.categories[place];
    const CategoryMetrics& own = metrics.categories[place];
    categories.push_back({{"category_id", category.id},
                          {"name", category.name},
                          {"class", category.label == no_class ? Json() : Json(category.label)},
                          {"boxes", own.boxes},
                          {"ap", or_null(own.ap)},
                          {"ap50", or_null(own.ap50)}});
  }
  return categories;
}

Json last_call_profile(const DetectionSummary& summary) {
  return profile_json(summary.detector.session().steps(), summary.detector.images_in_last_run());
}

}  // namespace

Table DetectionSummary::facts() const {
  const Model& model = detector.model();
  std::vector<Row> rows =
      preparation_rows(model, detector_preparation(detector), detector.classes().names.size());
  rows.push_back({"Head:", head_in_words(detector.options())});
  const Session& session = detector.session();
  rows.push_back({"Device:", session.device().name});
  rows.push_back(
      {"Precision:", fmt::format("{} ({})", to_string(session.precision()), session.path())});
  if (const auto& report = model.calibration(); report && session.precision() == Precision::int8)
    rows.push_back({"Calibration:", to_string(*report)});
  rows.push_back({"Images:", fmt::format("{}, with {} boxes above {}", detections.pictures.size(),
                                         count_shown(detections), detections.shown_score)});
  const auto unread =
      std::ranges::count_if(detections.pictures, [](auto& own) { return !own.error.empty(); });
  if (unread > 0)
    rows.push_back({"Unreadable:",
                    fmt::format("{}{}", unread, metrics ? ", whose objects count as missed" : "")});
  if (dataset.labels) rows.push_back({"Labels:", dataset.labels->matched});
  if (metrics) {
    rows.push_back({"mAP:", three_places(metrics->map())});
    rows.push_back({"mAP50:", three_places(metrics->map50())});
  } else if (dataset.labels) {
    rows.push_back({"mAP:", "none, since no box is labelled"});
  }
  rows.push_back({"Set-up:", fmt::format("{:.3f} s", detections.setup_seconds)});
  rows.push_back({"Elapsed:", fmt::format("{:.3f} s ({:.1f} images/s)", detections.seconds,
                                          pictures_per_second(detections))});
  return {"<<", rows};
}

Table DetectionSummary::size_table() const {
  const auto figure = [&](std::string_view name) {
    const auto& names = BoxMetrics::figure_names;
    return three_places(metrics.value().figures.at(std::ranges::find(names, name) - names.begin()));
  };
  Table table{"<>>", {{"Objects", "mAP", "Recall"}, {"all", figure("map"), figure("mar100")}}};
  for (const std::string size : {"small", "medium", "large"})
    table.rows.push_back({size, figure("map_" + size), figure("mar_" + size)});
  return table;
}

Table DetectionSummary::category_table() const {
  Table table{"<>>>", {{"Class", "Boxes", "AP", "AP50"}}};
  for (std::size_t place = 0; const BoxCategory& category : dataset.labels.value().categories) {
    const CategoryMetrics& own = metrics.value().categories[place++];
    if (own.boxes == 0) continue;
    table.rows.push_back({category.name + (category.label == no_class ? " (not in the model)" : ""),
                          std::to_string(own.boxes), three_places(own.ap), three_places(own.ap50)});
  }
  return table;
}

void print_detections(const DetectionSummary& summary, const Options& options) {
  if (summary.detections.pictures.size() <= few_detected_pictures) print_boxes(summary.detections);
  if (summary.metrics) {
    print_paragraph(summary.category_table());
    print_paragraph(summary.size_table());
  }
  if (options.session.profile) print_paragraph(profile_table(last_call_profile(summary)));
  Table facts = summary.facts();
  facts.rows.insert(facts.rows.begin(), {"Model:", model_name(options)});
  print_table(facts);
}

void print_detections_as_json(const DetectionSummary& summary, const Options& options) {
  const Detections& all = summary.detections;
  const DetectOptions& chosen = summary.detector.options();
  const Session& session = summary.detector.session();
  Json object{{"images", all.pictures.size()}, {"boxes", count_shown(all)}};
  for (std::size_t place = 0; const std::string_view name : BoxMetrics::figure_names)
    object[std::string(name)] =
        summary.metrics ? or_null(summary.metrics->figures.at(place++)) : Json();
  const std::optional<BoxLabels>& labels = summary.dataset.labels;
  object.update({{"labels_matched", labels ? Json(labels->matched) : Json()},
                 {"head", to_string(chosen.head.value())},
                 {"box_format", to_string(chosen.boxes.value())},
                 {"min_score", as_typed(chosen.min_score.value())},
                 {"iou", chosen.iou ? as_typed(*chosen.iou) : Json()},
                 {"max_boxes", chosen.max_boxes ? Json(*chosen.max_boxes) : Json()},
                 {"device", session.device().name},
                 {"precision", to_string(session.precision())},
                 {"path", session.path()},
                 {"batch", session.batch()},
                 {"device_bytes", session.device_bytes()},
                 {"setup_seconds", all.setup_seconds},
                 {"elapsed_seconds", all.seconds},
                 {"images_per_second", pictures_per_second(all)}});
  object.update(provenance_json(options));
  object.update(detector_preparation(summary.detector));
  object.update(calibration_json(summary.detector.model(), session.precision()));
  object["unreadable"] = Json::array();
  for (std::size_t index = 0; index < all.pictures.size(); ++index) {
    const DetectedPicture& picture = all.pictures[index];
    if (picture.error.empty()) continue;
    object["unreadable"].push_back(
        {{"index", index}, {"file", picture.file.string()}, {"error", picture.error}});
  }
  if (labels && summary.metrics) object["classes"] = categories_json(*labels, *summary.metrics);
  if (all.pictures.size() <= few_detected_pictures) object["pictures"] = boxes_json(all);
  if (options.session.profile) object["profile"] = last_call_profile(summary);
  print_json(object);
}

}  // namespace cnn::cli
