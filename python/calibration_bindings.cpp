#include "bindings.hpp"
#include "cnn/calibrate.hpp"
#include "cnn/team.hpp"
#include "process.hpp"

namespace cnn::python {

void bind_calibration(nb::module_& module) {
  module.def(
      "calibrate",
      [](const Model& model, const ImageSource& images, const std::string& device) {
        require_opencl();
        const std::string first = std::to_string(find_devices(device).front().index);
        return calibrate(model, images, {.device = first, .progress = interrupt_check()});
      },
      WithoutGil());
}

}  // namespace cnn::python
