#pragma once

#include <span>
#include <string>

#include "cnn/metrics.hpp"
#include "output/json.hpp"
#include "output/table.hpp"

namespace cnn::cli {

using ClassNames = std::span<const std::string>;

/// With more classes, a confusion matrix is too large to read.
inline constexpr std::size_t readable_matrix_classes = 30;

/// Precision and recall of each class that is a label or a prediction.
Table class_table(const Metrics& metrics, ClassNames names);
/// A row for each label, and a column for each predicted class.
Table confusion_matrix(const Metrics& metrics, ClassNames names);
/// The commonest kinds of mistake.
Table commonest_confusions(const Metrics& metrics, ClassNames names);

/// The members "top_k", "classes", "confusion" and "commonest_confusions".
Json metrics_json(const Metrics& metrics, ClassNames names);

}  // namespace cnn::cli
