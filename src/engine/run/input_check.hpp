#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string>

#include "graph/model_data.hpp"

// Float images come normalised by the user, so they can be wrong in ways that bytes cannot.
namespace cnn {

inline constexpr Range empty_range{std::numeric_limits<float>::infinity(),
                                   -std::numeric_limits<float>::infinity()};

bool all_finite(std::span<const float> values);

Range joined(Range one, Range other);

/// The range of whole images, of which the first is number `first`. Throws an InputError that says
/// where if a value is not finite.
Range checked_range(std::span<const float> pixels, const Shape& shape, std::size_t first);

/// Says so if images that span `seen` do not look normalised as the model expects; else empty.
std::string range_warning(Range seen, const Normalisation& normalisation);

}  // namespace cnn
