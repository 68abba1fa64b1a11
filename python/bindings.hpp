#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

namespace cnn::python {

namespace fs = std::filesystem;
namespace nb = nanobind;

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

void bind_model(nb::module_& module);
void bind_images(nb::module_& module);
void bind_calibration(nb::module_& module);
void bind_detections(nb::module_& module);

}  // namespace cnn::python
