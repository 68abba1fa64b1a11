#pragma once

#include "ops/conv/gpu/unit_tiling.hpp"

// How convolutions and products reach cl/conv/gpu/gpu_tiled.cl.
namespace cnn {

/// Either kind of task as a matrix product, for tiles of so many channels.
UnitTiling::Product as_unit_product(const Task& task, int tile_channels);

Recipe convolve_on_unit(const Task& task, const MatrixUnit& unit, const Settings& settings);
/// A first kernel makes weights of the second tensor. The rest is a pointwise convolution.
Recipe multiply_on_unit(const Task& task, const MatrixUnit& unit, const Settings& settings);

}  // namespace cnn
