#include "cnn/calibration_report.hpp"

#include <fmt/format.h>

namespace cnn {

std::string to_string(const CalibrationReport& report) {
  std::string text =
      fmt::format("{} of {} layers kept in floats; on {} calibration images, {:.1f}% error",
                  report.float_layers, report.layers, report.images, 100 * report.error);
  if (report.same_class + report.clear_images == 0) return text + " against fp32";
  return text + fmt::format(", and fp32's class for {} ({} of {} clear ones)", report.same_class,
                            report.clear_same_class, report.clear_images);
}

}  // namespace cnn
