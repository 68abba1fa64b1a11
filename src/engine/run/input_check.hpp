#pragma once

#include <cstddef>
#include <limits>
#include <span>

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

/// Throws an InputError if images that span `seen` look like raw pixels, or are of another scale
/// than the model takes, unless the user has said that they are prepared.
void check_float_range(Range seen, const Normalisation& normalisation);

}  // namespace cnn
