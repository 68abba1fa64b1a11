#pragma once

#include <fmt/format.h>

#include "support/colour_job.hpp"
#include "support/skip.hpp"

namespace cnn::test {

/// Runs the colour model through layer/faulty_opencl.cpp. A run that hangs ends with status 124.
struct FaultyJob : ColourJob {
  static std::string with_faults(std::string_view settings) {
    return fmt::format("OPENCL_LAYERS='{}' {} timeout 60", CNN_FAULTY_OPENCL, settings);
  }

  bool loader_takes_layers() const {
    const Outcome outcome = run_program(*this, "devices", with_faults("FAULTY_LIST=1"));
    if (outcome.err.starts_with("call ")) return true;
    skip("this OpenCL loader does not take layers");
    return false;
  }
};

}  // namespace cnn::test
