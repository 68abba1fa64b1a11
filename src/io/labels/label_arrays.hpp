#pragma once

#include "io/file/input_file.hpp"
#include "io/labels/class_names.hpp"
#include "io/labels/matching.hpp"

// Labels as binary numbers, which are matched by position.

namespace cnn {

/// A row or a column of whole numbers, or one-hot rows.
MatchedLabels read_npy_labels(const InputFile& file, const ClassIndex& classes,
                              const LabelledImages& images);

/// Integers with no header: int32, unless content and size show another width.
MatchedLabels read_raw_labels(const InputFile& file, const ClassIndex& classes,
                              const LabelledImages& images);

}  // namespace cnn
