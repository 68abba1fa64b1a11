#pragma once

#include <stdexcept>
#include <string>

#pragma GCC visibility push(default)
namespace cnn {

/// The base of everything that the library throws. The message is meant for the user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What the caller left out, so that a front end can say how its own users give it.
enum class Missing {
  nothing,
  calibration,
  description,
  image_format,
  input_size,
  scores,
  normalisation,
  fit,
  force,
  class_names,
  count,
  labels,
  label_trust,
  floats,
  tiles,
  detector_head,
  box_format
};

/// A file, an argument or a value in the data is wrong.
class InputError : public Error {
 public:
  using Error::Error;
  InputError(const std::string& message, Missing missing) : Error(message), missing_(missing) {}

  [[nodiscard]] Missing missing() const { return missing_; }

 private:
  Missing missing_ = Missing::nothing;
};

/// OpenCL or the device failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace cnn
#pragma GCC visibility pop
