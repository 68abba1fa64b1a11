#include "summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "json.hpp"
#include "profile.hpp"
#include "terminal.hpp"

namespace cnn::cli {
namespace {

constexpr std::size_t few_pictures = 20;
constexpr std::size_t classes_shown = 3;

/// The likeliest classes of an image, with their softmax probabilities.
std::vector<Prediction> top_classes(const Results& results, std::size_t image) {
  const auto logits = results.logits_of(image);
  std::vector<int> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int label) { return logits[label]; });
  order.resize(std::min(order.size(), classes_shown));

  const Prediction best = results.predictions[image];
  std::vector<Prediction> top;
  top.reserve(order.size());
  for (const int label : order) {
    top.push_back({label, best.confidence * std::exp(logits[label] - logits[best.label])});
  }
  return top;
}

bool has_few_pictures(const Dataset& dataset) {
  return !dataset.files.empty() && dataset.files.size() <= few_pictures;
}

/// The file and its folder are enough to recognise a picture by.
std::string short_name(const Dataset& dataset, std::size_t image) {
  const std::filesystem::path& file = dataset.files[image];
  if (file.empty()) return fmt::format("image {}", image);
  return (file.parent_path().filename() / file.filename()).string();
}

void print_top_classes(const Summary& summary) {
  const auto& labels = summary.dataset.labels;
  std::vector<Row> rows;
  for (std::size_t image = 0; image < summary.dataset.files.size(); ++image) {
    Row& row = rows.emplace_back(Row{short_name(summary.dataset, image)});
    for (const auto& [label, confidence] : top_classes(summary.results, image)) {
      row.push_back(fmt::format("{:5.1f}% {}", 100 * confidence, summary.class_names[label]));
    }
    if (!labels.empty() && labels[image] != summary.results.predictions[image].label) {
      row.push_back(fmt::format("(labelled {})", summary.class_names[labels[image]]));
    }
  }
  print_table(rows, std::string(classes_shown + 2, '<'));
}

Json top_classes_json(const Summary& summary) {
  Json pictures = Json::array();
  for (std::size_t image = 0; image < summary.dataset.files.size(); ++image) {
    Json top = Json::array();
    for (const auto& [label, confidence] : top_classes(summary.results, image)) {
      top.push_back(
          {{"class", label}, {"name", summary.class_names[label]}, {"confidence", confidence}});
    }
    pictures.push_back({{"file", summary.dataset.files[image].string()}, {"top", top}});
  }
  return pictures;
}

double images_per_second(const Results& results) {
  return static_cast<double>(results.predictions.size()) / results.seconds;
}

}  // namespace

void print_summary(const Summary& summary) {
  const Session& session = summary.session;
  const Results& results = summary.results;
  const std::size_t images = results.predictions.size();
  if (has_few_pictures(summary.dataset)) {
    print_top_classes(summary);
    fmt::print("\n");
  }
  if (summary.profiled) {
    print_profile(session.steps(), images);
    fmt::print("\n");
  }

  std::vector<Row> rows{
      {"Device:", session.device().name},
      {"Precision:", fmt::format("{} ({})", to_string(session.precision()), session.path())},
      {"Images:", fmt::format("{}, in batches of {}", images, session.batch())}};
  if (const auto accuracy = summary.dataset.accuracy(results)) {
    rows.push_back({"Accuracy:", fmt::format("{:.4f} ({:.0f} of {})", *accuracy,
                                             *accuracy * static_cast<double>(images), images)});
  }
  rows.push_back({"Set-up:", fmt::format("{:.3f} s", summary.setup_seconds)});
  rows.push_back({"Elapsed:", fmt::format("{:.3f} s ({:.1f} images/s)", results.seconds,
                                          images_per_second(results))});
  if (summary.mismatches == 0U) {
    rows.push_back({"Expected:", "passed"});
  } else if (summary.mismatches) {
    rows.push_back({"Expected:", fmt::format("FAILED for {} of {}", *summary.mismatches, images)});
  }
  print_table(rows, "<<");
}

void print_summary_as_json(const Summary& summary) {
  const Session& session = summary.session;
  const Results& results = summary.results;
  const auto accuracy = summary.dataset.accuracy(results);
  std::vector<std::string> warnings = summary.dataset.warnings;
  warnings.insert(warnings.end(), results.warnings.begin(), results.warnings.end());

  Json object{{"images", results.predictions.size()},
              {"accuracy", accuracy ? Json(*accuracy) : Json()},
              {"device", session.device().name},
              {"precision", to_string(session.precision())},
              {"path", session.path()},
              {"batch", session.batch()},
              {"device_bytes", session.device_bytes()},
              {"setup_seconds", summary.setup_seconds},
              {"elapsed_seconds", results.seconds},
              {"images_per_second", images_per_second(results)},
              {"warnings", warnings}};
  if (summary.mismatches) {
    object["expect"] = {{"passed", *summary.mismatches == 0}, {"mismatches", *summary.mismatches}};
  }
  if (has_few_pictures(summary.dataset)) object["pictures"] = top_classes_json(summary);
  if (summary.profiled)
    object["profile"] = profile_json(session.steps(), results.predictions.size());
  print_json(object);
}

}  // namespace cnn::cli
