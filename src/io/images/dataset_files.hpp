#pragma once

#include "cnn/dataset.hpp"
#include "cnn/preparation.hpp"
#include "io/labels/class_names.hpp"

namespace cnn {

Dataset read_dataset(const DatasetOptions& options, const Shape& shape, const ClassIndex& classes,
                     const Preparation& preparation = {});

}  // namespace cnn
