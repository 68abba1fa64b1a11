#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "cnn/model.hpp"
#include "cnn/tensor.hpp"

// Copies between NumPy's arrays and the library's tensors and pictures.
namespace cnn::python {

template <class Value, class... Traits>
using DenseArray =
    nanobind::ndarray<const Value, nanobind::c_contig, nanobind::device::cpu, Traits...>;

/// For each name, its values and NumPy's name for the type that they had.
using TypedArrays = std::map<std::string, std::pair<DenseArray<float>, std::string>>;

NamedTensors to_tensors(const TypedArrays& arrays);

/// The array takes the values over.
nanobind::ndarray<nanobind::numpy, float> to_array(HostTensor tensor);

/// As a picture file is fitted to the model. Both are [y][x][channel].
nanobind::ndarray<nanobind::numpy, std::uint8_t> prepare_array(
    const Model& model, const DenseArray<std::uint8_t, nanobind::ndim<3>>& pixels);

}  // namespace cnn::python
