#pragma once

#include "io/labels/label_table.hpp"
#include "io/labels/matching.hpp"

namespace cnn {

/// Gives each image its row: by a column that names the pictures or counts the images, and only
/// without one by position.
MatchedLabels match_rows(const LabelTable& table, const LabelledImages& images);

}  // namespace cnn
