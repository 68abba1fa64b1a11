#pragma once

#include "cnn/detections.hpp"

namespace cnn {

/// The share of their union that both boxes cover. For a crowd, the share of `found` that it
/// covers.
double overlap_of(const Box& found, const Box& labelled, bool crowd = false);

/// `unit` holds the sides that a relative box is a share of.
Box box_from(const double* numbers, BoxFormat format, Extent unit = {});

}  // namespace cnn
