#pragma once

#include <stdexcept>

#pragma GCC visibility push(default)
namespace cnn {

/// The base of everything that the library throws. The message is meant for the user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file, an argument or a value in the data is wrong.
class InputError : public Error {
 public:
  using Error::Error;
};

/// OpenCL or the device failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace cnn
#pragma GCC visibility pop
