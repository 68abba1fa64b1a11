#include "bindings.hpp"
#include "cnn/calibrate.hpp"
#include "cnn/team.hpp"
#include "process.hpp"

namespace cnn::python {

void bind_calibration(nb::module_& module) {
  nb::class_<CalibrationReport> report(module, "CalibrationReport");
  for (const auto& [name, count] : CalibrationReport::counts) report.def_ro(name, count);
  report.def_ro("error", &CalibrationReport::error)
      .def("__repr__", [](const CalibrationReport& self) { return to_string(self); });

  module.def(
      "calibrate",
      [](const Model& model, const ImageSource& images, const std::string& device, bool all_int8) {
        require_opencl();
        const std::string first = std::to_string(find_devices(device).front().index);
        return calibrate(model, images, {.device = first, .progress = interrupt_check()},
                         all_int8 ? Int8Layers::all : Int8Layers::harmless);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg("all_int8") = false, WithoutGil());
}

}  // namespace cnn::python
