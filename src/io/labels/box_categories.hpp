#pragma once

#include <string>

#include "cnn/box_labels.hpp"

namespace cnn {

/// Gives the categories the model's classes: by name if both have names, and otherwise by number.
/// One without a name takes its class's.
/// `numbered_as_model` says that an id is by custom the class itself. Returns how, in words.
std::string match_categories(BoxLabels& labels, const DetectorClasses& classes,
                             bool numbered_as_model);

}  // namespace cnn
