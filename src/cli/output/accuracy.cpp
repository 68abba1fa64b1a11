#include "output/accuracy.hpp"

#include <algorithm>

namespace cnn::cli {
namespace {

constexpr std::size_t json_matrix_classes = 1000;

struct Confusion {
  int label = 0;
  int predicted = 0;
  std::size_t images = 0;
};

std::vector<Confusion> commonest(const Metrics& metrics) {
  constexpr std::size_t shown = 10;
  std::vector<Confusion> kinds;
  for (const auto& [classes, images] : metrics.confusion) {
    if (classes.first != classes.second) kinds.push_back({classes.first, classes.second, images});
  }
  std::ranges::stable_sort(kinds, std::greater(), &Confusion::images);
  kinds.resize(std::min(kinds.size(), shown));
  return kinds;
}

Json matrix_json(const Metrics& metrics) {
  const std::size_t classes = metrics.classes.size();
  if (classes > json_matrix_classes) return nullptr;
  std::vector matrix(classes, std::vector<std::size_t>(classes));
  for (const auto& [cell, images] : metrics.confusion) matrix[cell.first][cell.second] = images;
  return matrix;
}

}  // namespace

Table class_table(const Metrics& metrics, ClassNames names) {
  Table table{"<>>>>", {{"Class", "Labelled", "Predicted", "Precision", "Recall"}}};
  for (std::size_t label = 0; label < names.size(); ++label) {
    const ClassCounts& counts = metrics.classes[label];
    if (counts.labelled + counts.predicted == 0) continue;
    table.rows.push_back({names[label], std::to_string(counts.labelled),
                          std::to_string(counts.predicted), percent(counts.precision()),
                          percent(counts.recall())});
  }
  return table;
}

Table confusion_matrix(const Metrics& metrics, ClassNames names) {
  Table table{'<' + std::string(names.size(), '>'), {{"Label \\ predicted"}}};
  for (int label = 0; label < std::ssize(names); ++label) {
    table.rows.front().push_back(names[label]);
    Row& row = table.rows.emplace_back(Row{names[label]});
    for (int predicted = 0; predicted < std::ssize(names); ++predicted) {
      row.push_back(std::to_string(metrics.confused(label, predicted)));
    }
  }
  return table;
}

Table commonest_confusions(const Metrics& metrics, ClassNames names) {
  Table table{"<<>", {{"Label", "Taken for", "Images"}}};
  for (const auto& [label, predicted, images] : commonest(metrics)) {
    table.rows.push_back({names[label], names[predicted], std::to_string(images)});
  }
  return table;
}

Json metrics_json(const Metrics& metrics, ClassNames names) {
  Json classes = Json::array();
  for (std::size_t label = 0; label < names.size(); ++label) {
    const ClassCounts& counts = metrics.classes[label];
    classes.push_back({{"name", names[label]},
                       {"labelled", counts.labelled},
                       {"predicted", counts.predicted},
                       {"precision", or_null(counts.precision())},
                       {"recall", or_null(counts.recall())}});
  }
  Json confusions = Json::array();
  for (const auto& [label, predicted, images] : commonest(metrics)) {
    confusions.push_back({{"label", label}, {"predicted", predicted}, {"images", images}});
  }
  return {{"top_k", {{"k", metrics.k}, {"accuracy", metrics.top_k_accuracy()}}},
          {"classes", classes},
          {"confusion", matrix_json(metrics)},
          {"commonest_confusions", confusions}};
}

}  // namespace cnn::cli
