#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cnn/preparation.hpp"

namespace cnn {

/// A byte becomes (byte - mean) / deviation, in float32, with one entry for each channel.
struct Normalisation {
  std::vector<float> mean;
  std::vector<float> deviation;
  bool assumed = false;          ///< Nothing has given it, so it may serve only for noise.
  std::optional<Floats> floats;  ///< What the user says that float images hold.
};

/// Takes terms on the 0..1 scale: one value, one for each channel, or none to keep those it has.
void set_normalisation(Normalisation& normalisation, std::span<const double> mean,
                       std::span<const double> deviation);

/// Throws an InputError unless it has usable terms for so many channels.
void check_normalisation(const Normalisation& normalisation, std::size_t channels);

}  // namespace cnn
