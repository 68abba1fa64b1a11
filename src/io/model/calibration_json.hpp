#pragma once

#include "cnn/calibration_report.hpp"
#include "json/json.hpp"

namespace cnn {

/// The "calibration" of a description.
CalibrationReport read_calibration(const Json& object);
Json write_calibration(const CalibrationReport& report);

}  // namespace cnn
