#include "process.hpp"

#include <atomic>
#include <chrono>
#include <thread>

#include "bindings.hpp"
#include "cnn/error.hpp"
#include "system/process.hpp"

namespace cnn::python {

namespace {

using Clock = std::chrono::steady_clock;

std::atomic<std::int64_t> first_user = 0;
/// The next call ends a turn sooner.
std::atomic<Clock::time_point> turn_ends;

}  // namespace

bool owns_opencl() { return first_user == 0 || first_user == system::process_id(); }

void require_opencl() {
  std::int64_t nobody = 0;
  first_user.compare_exchange_strong(nobody, system::process_id());
  if (owns_opencl()) return;
  throw DeviceError(
      "OpenCL was in use before this process was forked, and cannot be used in it. Start workers "
      "with multiprocessing.get_context(\"spawn\"), or before the first Session or devices()");
}

Progress interrupt_check() {
  return [](auto... /*report*/) {
    thread_local Clock::time_point checked = Clock::now();
    if (Clock::now() - checked < std::chrono::milliseconds(200)) return;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    checked = Clock::now();
  };
}

GilReleasedInTurns::GilReleasedInTurns() { turn_ends = Clock::time_point(); }

GilReleasedInTurns::~GilReleasedInTurns() {
  constexpr std::chrono::microseconds longest_turn(100);
  for (;; std::this_thread::yield()) {
    Clock::time_point ends = turn_ends;
    const Clock::time_point now = Clock::now();
    if (now >= ends && turn_ends.compare_exchange_strong(ends, now + longest_turn)) return;
  }
}

}  // namespace cnn::python
