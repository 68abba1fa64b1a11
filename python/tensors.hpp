#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>

#include "bindings.hpp"
#include "cnn/model.hpp"
#include "cnn/tensor.hpp"

// Python's arrays and the library's tensors, as views of one another.
namespace cnn::python {

template <class Value, class... Traits>
using DenseArray =
    nanobind::ndarray<const Value, nanobind::c_contig, nanobind::device::cpu, Traits...>;

/// Takes a kept tensor, or whatever offers DLPack or a buffer in host memory. The tensor keeps it
/// alive, and is writable if `to_write` and it are.
HostTensor to_view(nb::handle array, bool to_write = false);

/// A NumPy array that shares its values, or a kept tensor.
nb::object to_python(const HostTensor& tensor);

/// As a picture file is fitted to the model. Both are [y][x][channel].
nb::object prepare_array(const Model& model, const DenseArray<std::uint8_t, nb::ndim<3>>& pixels);

ValueType type_named(std::string_view name);

void bind_tensors(nb::module_& module);

}  // namespace cnn::python
