#pragma once

#include "bindings.hpp"
#include "cnn/progress.hpp"

// What Python does to a process: it forks, it takes signals, and it has one lock.
namespace cnn::python {

/// A driver's threads and device handles do not survive fork(), and using them would hang.
bool owns_opencl();
/// Throws a DeviceError in a process that does not own it.
void require_opencl();

/// Lets Ctrl-C stop a long job. It looks seldom, since it has to wait for the GIL.
Progress interrupt_check();

/// Releases the GIL for a short call. The callers of one batch end together, and those that found
/// the GIL taken would each sleep for longer than it is held. So they stay awake, and take turns.
class GilReleasedInTurns {
 public:
  GilReleasedInTurns();
  GilReleasedInTurns(const GilReleasedInTurns&) = delete;
  GilReleasedInTurns& operator=(const GilReleasedInTurns&) = delete;
  ~GilReleasedInTurns();

 private:
  nb::gil_scoped_release released_;
};

}  // namespace cnn::python
