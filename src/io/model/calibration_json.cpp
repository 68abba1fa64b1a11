#include "io/model/calibration_json.hpp"

namespace cnn {

CalibrationReport read_calibration(const Json& object) {
  Fields fields(object);
  CalibrationReport report{.error = fields.required("error", to_float)};
  for (const auto& [name, count] : CalibrationReport::counts)
    report.*count = fields.required(name, to_size);
  fields.refuse_others();
  return report;
}

Json write_calibration(const CalibrationReport& report) {
  Json object{{"error", report.error}};
  for (const auto& [name, count] : CalibrationReport::counts) object[name] = report.*count;
  return object;
}

}  // namespace cnn
