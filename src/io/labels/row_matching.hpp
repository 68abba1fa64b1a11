#pragma once

#include "io/labels/label_table.hpp"

namespace cnn {

/// Gives each image the label at its own place. The rivals are the other orders of the pictures,
/// and the other places to start among too many labels.
LabelReadings match_in_order(const LabelReadings& rows, const LabelledImages& images);

/// Gives each image its row: by a column that names the pictures or counts the images, and only
/// without one by position. The ways that are not taken are the rivals.
LabelReadings match_rows(const LabelTable& table, const LabelledImages& images);

}  // namespace cnn
