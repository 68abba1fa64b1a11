#include "process.hpp"

#include <unistd.h>

#include <chrono>

#include "bindings.hpp"
#include "cnn/error.hpp"

namespace cnn::python {

bool owns_opencl() {
  static const pid_t first_user = ::getpid();
  return first_user == ::getpid();
}

void require_opencl() {
  if (owns_opencl()) return;
  throw DeviceError(
      "OpenCL was in use before this process was forked, and cannot be used in it. Start workers "
      "with multiprocessing.get_context(\"spawn\"), or before the first Session or devices()");
}

Progress interrupt_check() {
  using Clock = std::chrono::steady_clock;
  return [checked = Clock::now()](auto... /*report*/) mutable {
    if (Clock::now() - checked < std::chrono::milliseconds(200)) return;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    checked = Clock::now();
  };
}

}  // namespace cnn::python
