#include "output/summary.hpp"

#include <algorithm>

#include "output/accuracy.hpp"
#include "output/json.hpp"
#include "output/profile.hpp"
#include "output/provenance.hpp"
#include "output/terminal.hpp"

namespace cnn::cli {
namespace {

bool has_few_pictures(const Dataset& dataset) {
  constexpr std::size_t few = 20;
  return !dataset.files.empty() && dataset.files.size() <= few;
}

std::vector<Prediction> classes_to_show(const Summary& summary, std::size_t image,
                                        const Options& options) {
  return top_classes(summary.results, image, options.top.value_or(3), summary.model.head());
}

Table top_classes_table(const Summary& summary, const Options& options) {
  const auto& labels = summary.dataset.labels;
  Table table;
  for (std::size_t image = 0; image < summary.dataset.files.size(); ++image) {
    Row& row = table.rows.emplace_back(Row{summary.name_of_image(image)});
    for (const auto& [label, confidence] : classes_to_show(summary, image, options)) {
      row.push_back(fmt::format("{:>6} {}", percent(confidence), summary.name_of(label)));
    }
    if (summary.results.predictions[image].label == no_class)
      row.push_back(summary.name_of(no_class));
    const bool wrong = !labels.empty() && labels[image] != summary.results.predictions[image].label;
    row.push_back(wrong ? fmt::format("(labelled {})", summary.name_of(labels[image])) : "");
    table.alignments.resize(std::max(table.alignments.size(), row.size()), '<');
  }
  return table;
}

Json top_classes_json(const Summary& summary, const Options& options) {
  Json pictures = Json::array();
  for (std::size_t image = 0; image < summary.dataset.files.size(); ++image) {
    Json top = Json::array();
    for (const auto& [label, confidence] : classes_to_show(summary, image, options)) {
      top.push_back(
          {{"class", label}, {"name", summary.name_of(label)}, {"confidence", confidence}});
    }
    pictures.push_back({{"file", summary.dataset.files[image].string()}, {"top", top}});
  }
  return pictures;
}

double images_per_second(const Results& results) {
  return static_cast<double>(results.predictions.size()) / results.seconds;
}

}  // namespace

const DeviceShare& Summary::busiest() const {
  return *std::ranges::max_element(shares, {}, &DeviceShare::images);
}

const std::string& Summary::name_of(int label) const {
  static const std::string unreadable = "unreadable";
  return label == no_class ? unreadable : model.class_names()[label];
}

std::string Summary::name_of_image(std::size_t image) const {
  if (dataset.files.empty() || dataset.files[image].empty()) return fmt::format("image {}", image);
  const std::filesystem::path& file = dataset.files[image];
  return (file.parent_path().filename() / file.filename()).string();
}

std::vector<std::string> Summary::warnings() const {
  std::vector<std::string> all = dataset.warnings;
  all.insert(all.end(), results.warnings.begin(), results.warnings.end());
  return all;
}

Table Summary::facts() const {
  const std::size_t images = results.predictions.size();
  std::vector<Row> rows = preparation_rows(model, dataset);
  for (const DeviceShare& share : shares) {
    const std::string part = shares.size() > 1 ? fmt::format(" ({} images)", share.images) : "";
    rows.push_back({"Device:", share.device.name + part});
  }
  rows.push_back({"Precision:", fmt::format("{} ({})", to_string(precision), busiest().path)});
  if (const auto& report = model.calibration(); report && precision == Precision::int8)
    rows.push_back({"Calibration:", to_string(*report)});
  rows.push_back({"Images:", fmt::format("{}, in batches of {}", images, busiest().batch)});
  if (!unread.empty())
    rows.push_back(
        {"Unreadable:", fmt::format("{}{}", unread.size(), metrics ? ", counted as wrong" : "")});
  if (metrics) {
    rows.push_back({"Labels:", labels_matched});
    rows.push_back({"Accuracy:", fmt::format("{:.4f} ({} of {})", metrics->accuracy(),
                                             metrics->correct, images)});
    if (metrics->k > 1 && metrics->k < results.classes) {
      rows.push_back(
          {fmt::format("Top-{}:", metrics->k),
           fmt::format("{:.4f} ({} of {})", metrics->top_k_accuracy(), metrics->in_top_k, images)});
    }
  }
  rows.push_back({"Set-up:", fmt::format("{:.3f} s", setup_seconds)});
  rows.push_back({"Elapsed:", fmt::format("{:.3f} s ({:.1f} images/s)", results.seconds,
                                          images_per_second(results))});
  if (mismatches == 0U) {
    rows.push_back({"Expected:", "passed"});
  } else if (mismatches) {
    rows.push_back({"Expected:", fmt::format("FAILED for {} of {}", *mismatches, images)});
  }
  return {"<<", rows};
}

void print_summary(const Summary& summary, const Options& options) {
  std::vector<Table> details;
  if (has_few_pictures(summary.dataset)) details.push_back(top_classes_table(summary, options));
  if (options.per_class) {
    const ClassNames names = summary.model.class_names();
    const Metrics& metrics = summary.metrics.value();
    details.push_back(class_table(metrics, names));
    details.push_back(names.size() <= readable_matrix_classes
                          ? confusion_matrix(metrics, names)
                          : commonest_confusions(metrics, names));
  }
  if (options.session.profile) {
    details.push_back(
        profile_table(profile_json(summary.busiest().steps, summary.busiest().images)));
  }
  for (const Table& table : details) print_paragraph(table);
  Table facts = summary.facts();
  facts.rows.insert(facts.rows.begin(), {"Model:", model_name(options)});
  print_table(facts);
}

void print_summary_as_json(const Summary& summary, const Options& options) {
  const Results& results = summary.results;
  const DeviceShare& busiest = summary.busiest();
  Json object{{"images", results.predictions.size()},
              {"accuracy", summary.metrics ? Json(summary.metrics->accuracy()) : Json()},
              {"labels_matched", summary.metrics ? Json(summary.labels_matched) : Json()},
              {"device", busiest.device.name},
              {"precision", to_string(summary.precision)},
              {"path", busiest.path},
              {"batch", busiest.batch},
              {"device_bytes", busiest.device_bytes},
              {"setup_seconds", summary.setup_seconds},
              {"elapsed_seconds", results.seconds},
              {"images_per_second", images_per_second(results)},
              {"warnings", summary.warnings()}};
  object.update(provenance_json(options));
  object.update(preparation_json(summary.model, summary.dataset));
  object.update(calibration_json(summary.model, summary.precision));
  for (const DeviceShare& share : summary.shares) {
    object["devices"].push_back(
        {{"index", share.device.index}, {"name", share.device.name}, {"images", share.images}});
  }
  object["unreadable"] = Json::array();
  for (const auto& [index, error] : summary.unread) {
    object["unreadable"].push_back(
        {{"index", index}, {"file", summary.dataset.files.at(index).string()}, {"error", error}});
  }
  if (summary.mismatches) {
    object["expect"] = {{"passed", *summary.mismatches == 0}, {"mismatches", *summary.mismatches}};
  }
  if (summary.metrics) object.update(metrics_json(*summary.metrics, summary.model.class_names()));
  if (has_few_pictures(summary.dataset)) object["pictures"] = top_classes_json(summary, options);
  if (options.session.profile) {
    object["profile"] = profile_json(busiest.steps, busiest.images);
  }
  print_json(object);
}

}  // namespace cnn::cli
