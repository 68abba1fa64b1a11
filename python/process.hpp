#pragma once

#include "cnn/progress.hpp"

// What Python does to a process: it forks, and it takes signals.
namespace cnn::python {

/// A driver's threads and device handles do not survive fork(), and using them would hang.
bool owns_opencl();
/// Throws a DeviceError in a process that does not own it.
void require_opencl();

/// Lets Ctrl-C stop a long job. It looks seldom, since it has to wait for the GIL.
Progress interrupt_check();

}  // namespace cnn::python
